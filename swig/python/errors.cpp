#include "python/package.h"

#include <cctype>
#include <cerrno>
#include <new>

namespace torchlink::python {
namespace {

PyObject* exceptionFor(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::InvalidArgument:
    case ErrorKind::InvalidState:
      return PyExc_ValueError;
    case ErrorKind::WrongType:
      return PyExc_TypeError;
    case ErrorKind::OutOfRange:
      return PyExc_IndexError;
    case ErrorKind::MissingKey:
      return PyExc_KeyError;
    case ErrorKind::FileNotFound:
      return PyExc_FileNotFoundError;
    case ErrorKind::Io:
      return PyExc_OSError;
    case ErrorKind::OutOfMemory:
      return PyExc_MemoryError;
    case ErrorKind::Timeout:
      return PyExc_TimeoutError;
    case ErrorKind::QueueFull:
      return package().queueFull;
    case ErrorKind::Cancelled:  // Python sees its future's or its signal handler's exception.
    case ErrorKind::Model:
      break;
  }
  return package().error;
}

void setError(const std::exception& error, const std::string& context) {
  if (PyErr_Occurred() != nullptr) {
    return;  // Python's own exception is the cause, whatever it has been wrapped in since.
  }
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ours == nullptr && dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    PyErr_NoMemory();
    return;
  }
  const ErrorKind kind = ours != nullptr ? ours->kind() : ErrorKind::Model;
  const std::string text = context + (ours != nullptr ? ours->message() : error.what());
  PyObject* details = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (details != nullptr && kind == ErrorKind::FileNotFound) {
    details = Py_BuildValue("iN", ENOENT, details);
  }
  if (details != nullptr) {
    PyErr_SetObject(exceptionFor(kind), details);
    Py_DECREF(details);
  }
}

}  // namespace

Error wrongType(std::string_view expected, PyObject* found) {
  return {ErrorKind::WrongType, "expected " + std::string(expected) + ", got " +
                                    (found == Py_None ? "None" : Py_TYPE(found)->tp_name)};
}

void setError(const std::exception& error) { setError(error, ""); }

void setArgumentError(const std::exception& error, std::string function,
                      std::string_view argument) {
  if (std::isupper(static_cast<unsigned char>(function.front())) != 0) {
    function.erase(0, function.find('_') + 1);  // SWIG puts the class's name first.
  }
  if (function.starts_with('_') || function == "start") {
    setError(error, "");  // Users call these by other names, and the messages say what is wrong.
    return;
  }
  function += ": argument '";
  for (const unsigned char letter : argument) {
    if (std::isupper(letter) != 0) {
      function += '_';
    }
    function += static_cast<char>(std::tolower(letter));
  }
  setError(error, function + "': ");
}

}  // namespace torchlink::python

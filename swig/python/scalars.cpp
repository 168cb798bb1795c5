#include "python/scalars.h"

namespace torchlink::python {
namespace {

// Finds a member of an enum by identity, which is the usual case, or else by its name.
template <class Enum>
Enum toEnum(PyObject* object, PyObject* members, Enum (*named)(std::string_view),
            std::string_view expected) {
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(members); ++i) {
    if (PyTuple_GET_ITEM(members, i) == object) {
      return static_cast<Enum>(i);
    }
  }
  if (PyUnicode_Check(object)) {
    return named(toText(object));
  }
  const Ref name(PyObject_CallOneArg(package().nameOf, object));
  if (name.get() == Py_None) {
    throw wrongType(expected, object);
  }
  return named(toText(name.get()));
}

}  // namespace

bool toBool(PyObject* object) {
  if (PyNumber_Check(object) == 0) {
    throw wrongType("a bool", object);
  }
  return checked(PyObject_IsTrue(object)) != 0;
}

std::int64_t toLong(PyObject* object) {
  if (PyIndex_Check(object) == 0) {
    throw wrongType("an integer", object);
  }
  int overflow = 0;
  const std::int64_t number = checked(PyLong_AsLongLongAndOverflow(object, &overflow));
  if (overflow != 0) {
    throw Error(ErrorKind::InvalidArgument,
                "expected an integer that fits in 64 bits, got a larger one");
  }
  return number;
}

int toInt(PyObject* object) {
  const std::int64_t number = toLong(object);
  if (!std::in_range<int>(number)) {
    throw Error(ErrorKind::OutOfRange,
                "expected an integer that fits in 32 bits, got " + std::to_string(number));
  }
  return static_cast<int>(number);
}

double toDouble(PyObject* object) {
  if (PyNumber_Check(object) == 0) {
    throw wrongType("a number", object);
  }
  return checked(PyFloat_AsDouble(object));
}

std::string_view toText(PyObject* object) {
  if (!PyUnicode_Check(object)) {
    throw wrongType("a str", object);
  }
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object, &size);
  if (text == nullptr) {
    throw PythonError();
  }
  return {text, static_cast<std::size_t>(size)};
}

Path toPath(PyObject* object) {
  PyObject* converted = nullptr;
#ifdef _WIN32
  PyUnicode_FSDecoder(object, static_cast<void*>(&converted));
  const Ref keeper(converted);
  const std::string_view text = toText(converted);
  return std::u8string(text.begin(), text.end());
#else
  PyUnicode_FSConverter(object, static_cast<void*>(&converted));
  const Ref keeper(converted);
  return PyBytes_AS_STRING(converted);
#endif
}

Shape toShape(PyObject* object) {
  if (PySequence_Check(object) == 0 && PyIndex_Check(object) != 0) {
    return {toLong(object)};
  }
  if (PySequence_Check(object) == 0 || PyUnicode_Check(object)) {
    throw wrongType("a sequence of integers", object);
  }
  const Ref items(PySequence_Tuple(object));
  Shape shape(PyTuple_GET_SIZE(items.get()));
  for (Py_ssize_t i = 0; i < std::ssize(shape); ++i) {
    shape[i] = toLong(PyTuple_GET_ITEM(items.get(), i));
  }
  return shape;
}

DType toDType(PyObject* object) { return toEnum(object, package().dtypes, dtypeNamed, "a dtype"); }

MemoryFormat toMemoryFormat(PyObject* object) {
  return toEnum(object, package().formats, memoryFormatNamed, "a memory format");
}

PyObject* gatherSizes(PyObject* arguments, Ref& keeper) {
  if (PyTuple_GET_SIZE(arguments) < 2) {
    return arguments;
  }
  keeper = Ref(PyTuple_Pack(1, arguments));
  return keeper.get();
}

Ref toPython(const std::string& text) {
  return Ref(PyUnicode_FromStringAndSize(text.data(), std::ssize(text)));
}

Ref toPython(const Bytes& bytes) {
  return Ref(
      PyBytes_FromStringAndSize(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)));
}

Ref toPython(DType dtype) {
  return Ref::to(PyTuple_GET_ITEM(package().dtypes, static_cast<int>(dtype)));
}

Ref toPython(MemoryFormat format) {
  return Ref::to(PyTuple_GET_ITEM(package().formats, static_cast<int>(format)));
}

Ref toPython(const Shape& shape) {
  Ref tuple(PyTuple_New(std::ssize(shape)));
  for (Py_ssize_t i = 0; i < std::ssize(shape); ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, toPython(shape[i]).release());
  }
  return tuple;
}

}  // namespace torchlink::python

#include "python/values.h"

#include <algorithm>
#include <complex>

#include "python/arrays.h"
#include "python/functions.h"
#include "python/scalars.h"

namespace torchlink::python {
namespace {

std::optional<Value> convert(PyObject* object, int depth);

Value require(PyObject* object, int depth) {
  std::optional<Value> value = convert(object, depth);
  if (!value) {
    throw wrongType("an array, a number, a str, None or a container of those", object);
  }
  return *std::move(value);
}

void checkDepth(int depth) {
  if (depth >= maxNesting) {
    throw Error(ErrorKind::InvalidArgument, "expected containers nested at most " +
                                                std::to_string(maxNesting) +
                                                " deep, got deeper ones or one that holds itself");
  }
}

// Converting an item can run Python code that changes the list, so nothing is assumed to last.
std::vector<Value> itemsOf(PyObject* sequence, int depth) {
  checkDepth(depth);
  std::vector<Value> items;
  items.reserve(PySequence_Fast_GET_SIZE(sequence));
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence); ++i) {
    PyObject* item = PySequence_Fast_GET_ITEM(sequence, i);
    if (PyFloat_CheckExact(item)) {
      items.emplace_back(PyFloat_AS_DOUBLE(item));
    } else {
      items.push_back(require(Ref::to(item).get(), depth + 1));
    }
  }
  return items;
}

Value dictOf(PyObject* dict, int depth) {
  const Ref keys(PyDict_Keys(dict));
  const Ref items(PyDict_Values(dict));
  return Value::dict(itemsOf(keys.get(), depth), itemsOf(items.get(), depth));
}

// Converts what _values.plain makes of a less usual object: field names or None, and the content.
std::optional<Value> convertUnusual(PyObject* object, int depth) {
  const Ref simpler(PyObject_CallOneArg(package().plain, object));
  if (simpler.get() == Py_None) {
    return std::nullopt;
  }
  PyObject* fields = PyTuple_GET_ITEM(simpler.get(), 0);
  PyObject* content = PyTuple_GET_ITEM(simpler.get(), 1);
  if (fields == Py_None) {
    return require(content, depth);
  }
  std::vector<std::string> names;
  for (const Value& name : itemsOf(fields, depth)) {
    names.push_back(name.toText());
  }
  return Value::namedTuple(names, itemsOf(content, depth));
}

// NumPy's scalars have buffers as its arrays do, but no length.
bool mayBeScalar(PyObject* object) {
  return PySequence_Check(object) == 0 && PyObject_CheckBuffer(object) != 0;
}

std::optional<Value> convert(PyObject* object, int depth) {
  if (const Tensor* tensor = tensorIn(object)) {
    return *tensor;
  }
  if (object == Py_None) {
    return Value();
  }
  if (PyBool_Check(object)) {
    return object == Py_True;
  }
  if (PyLong_Check(object)) {
    return toLong(object);
  }
  if (PyUnicode_Check(object)) {
    return std::string(toText(object));
  }
  if (PyTuple_CheckExact(object)) {
    return Value::tuple(itemsOf(object, depth));
  }
  if (PyList_Check(object)) {
    return Value::list(itemsOf(object, depth));
  }
  if (PyDict_CheckExact(object)) {
    return dictOf(object, depth);
  }
  if (PyFloat_Check(object)) {
    return PyFloat_AS_DOUBLE(object);
  }
  if (PyComplex_Check(object)) {
    const std::complex<double> number[] = {
        {PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)}};
    return Tensor::of(number, {});
  }
  if (std::optional<Value> scalar =
          mayBeScalar(object) ? convertUnusual(object, depth) : std::nullopt) {
    return scalar;
  }
  if (std::optional<Tensor> tensor = shareArray(object, IfIrregular::Copy)) {
    return *std::move(tensor);
  }
  return convertUnusual(object, depth);
}

Ref tupleOf(const std::vector<Value>& items) {
  Ref tuple(PyTuple_New(std::ssize(items)));
  for (Py_ssize_t i = 0; i < std::ssize(items); ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, toPython(items[i]).release());
  }
  return tuple;
}

// Returns the class of the named tuples that have these fields. The last one is kept at hand.
Ref tupleTypeOf(const std::vector<Value>& names) {
  static auto& lastNames = *new std::vector<Value>();
  static PyObject* lastType = nullptr;
  if (lastType != nullptr &&
      std::ranges::equal(names, lastNames, {}, &Value::toText, &Value::toText)) {
    return Ref::to(lastType);
  }
  Ref type(PyObject_CallOneArg(package().tupleType, tupleOf(names).get()));
  lastNames = std::vector(names);
  Py_XDECREF(std::exchange(lastType, Py_NewRef(type.get())));
  return type;
}

Ref namedTupleOf(const Value& value) {
  const Ref type = tupleTypeOf(value.keys());
  const Ref arguments(PyTuple_Pack(1, tupleOf(value.items()).get()));
  return Ref(
      PyTuple_Type.tp_new(reinterpret_cast<PyTypeObject*>(type.get()), arguments.get(), nullptr));
}

template <class Items>
std::int64_t totalWork(const Items& items) {
  std::int64_t work = 0;
  for (auto item = items.begin(); item != items.end() && work < largeWork; ++item) {
    work += workOf(*item);
  }
  return work;
}

// Converts an argument of a model, which an error names by its keyword or its position.
Value argumentOf(PyObject* object, PyObject* keyword, Py_ssize_t position) {
  try {
    return toValue(object);
  } catch (const Error& error) {
    const std::string name =
        keyword != nullptr ? "'" + std::string(toText(keyword)) + "'" : std::to_string(position);
    throw Error(error.kind(), "argument " + name + ": " + error.message());
  }
}

}  // namespace

Value toValue(PyObject* object) { return require(object, 0); }

std::optional<Value> toValueIfAny(PyObject* object) { return convert(object, 0); }

Tensor toTensor(PyObject* object) {
  if (const Tensor* tensor = tensorIn(object)) {
    return *tensor;
  }
  const std::optional<Value> value = convert(object, 0);
  if (!value || object == Py_None) {
    throw wrongType("a tensor or an array", object);
  }
  return value->kind() == ValueKind::Tensor ? value->toTensor() : Tensor::from(*value);
}

std::vector<Tensor> toTensors(PyObject* object) {
  if (!PyList_Check(object) && !PyTuple_Check(object)) {
    throw wrongType("a list or a tuple of tensors", object);
  }
  const Ref items(PySequence_Tuple(object));
  std::vector<Tensor> tensors(PyTuple_GET_SIZE(items.get()));
  for (Py_ssize_t i = 0; i < std::ssize(tensors); ++i) {
    tensors[i] = toTensor(PyTuple_GET_ITEM(items.get(), i));
  }
  return tensors;
}

Ref toPython(const Value& value) {
  switch (value.kind()) {
    case ValueKind::None:
      break;
    case ValueKind::Bool:
      return toPython(value.toBool());
    case ValueKind::Int:
      return toPython(value.toLong());
    case ValueKind::Float:
      return toPython(value.toDouble());
    case ValueKind::String:
      return toPython(value.toText());
    case ValueKind::Tensor:
      return toPython(value.toTensor());
    case ValueKind::Tuple:
      return tupleOf(value.items());
    case ValueKind::NamedTuple:
      return namedTupleOf(value);
    case ValueKind::List:
      return toPython(value.items());
    case ValueKind::Dict: {
      Ref dict(PyDict_New());
      for (std::size_t i = 0; i < value.items().size(); ++i) {
        checked(PyDict_SetItem(dict.get(), toPython(value.keys()[i]).get(),
                               toPython(value.items()[i]).get()));
      }
      return dict;
    }
  }
  return Ref::to(Py_None);
}

std::int64_t workOf(const Tensor& tensor) {
  return tensor.isDefined() ? std::min(tensor.numel(), largeWork) : 0;
}

std::int64_t workOf(const Value& value) {
  if (value.kind() == ValueKind::Tensor) {
    return workOf(value.toTensor());
  }
  return value.kind() >= ValueKind::Tuple ? totalWork(value.items()) : 1;
}

std::int64_t workOf(const std::vector<Tensor>& tensors) { return totalWork(tensors); }

std::int64_t workOf(const std::vector<Value>& values) { return totalWork(values); }

std::int64_t workOf(const Shape& shape) {
  std::int64_t work = 1;
  for (const std::int64_t size : shape) {
    work = std::min(work * std::clamp<std::int64_t>(size, 0, largeWork), largeWork);
  }
  return work;
}

std::vector<Value> toArguments(PyObject* tuple) {
  std::vector<Value> arguments(checked(PyTuple_Size(tuple)));
  for (Py_ssize_t i = 0; i < std::ssize(arguments); ++i) {
    arguments[i] = argumentOf(PyTuple_GET_ITEM(tuple, i), nullptr, i);
  }
  return arguments;
}

PyObject* callModule(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return slot([&] {
    const std::vector<Value> positional = toArguments(arguments);
    std::vector<Value> names;
    std::vector<Value> named;
    PyObject* name = nullptr;
    PyObject* item = nullptr;
    for (Py_ssize_t at = 0; keywords != nullptr && PyDict_Next(keywords, &at, &name, &item) != 0;) {
      names.emplace_back(std::string(toText(name)));
      named.push_back(argumentOf(Ref::to(item).get(), Ref::to(name).get(), 0));
    }
    const Module& model = moduleIn(self);
    // The arguments outlive the call, so that their owners are dropped with the GIL held.
    const Value byName = names.empty() ? Value() : Value::dict(names, std::move(named));
    const std::function<bool()> interrupted = signalCheck();
    const Value result = unlocked(largeWork, [&] {
      return interrupted ? model.callInterruptibly(positional, byName, interrupted)
                         : model.callMixed(positional, byName);
    });
    if (PyErr_Occurred() != nullptr) {
      throw PythonError();  // A signal's handler raised just as the call ended.
    }
    return toPython(result);
  });
}

Tensor tensor(PyObject* data, std::optional<DType> dtype) {
  const bool nested = PyList_Check(data) || PyTuple_Check(data) || PyLong_CheckExact(data) ||
                      PyFloat_CheckExact(data);
  if (std::optional<Tensor> array = nested ? std::nullopt : shareArray(data, IfIrregular::Copy)) {
    const Unlocked released(workOf(*array));
    return !dtype || *dtype == array->dtype() ? array->copy() : array->to(*dtype);
  }
  const Value value = toValue(data);
  return unlocked(workOf(value), [&] { return Tensor::from(value, dtype); });
}

Ref asarray(PyObject* obj) {
  if (tensorIn(obj) != nullptr) {
    return Ref::to(obj);
  }
  std::optional<Tensor> shared = shareArray(obj, IfIrregular::Refuse);
  return toPython(shared ? *std::move(shared) : tensor(obj));
}

Tensor fromDlpack(PyObject* obj) {
  std::optional<Tensor> shared = shareDlpack(obj, IfIrregular::Refuse);
  if (!shared) {
    throw wrongType("an object with __dlpack__", obj);
  }
  return *std::move(shared);
}

Ref dumps(PyObject* value) {
  const Value converted = toValue(value);
  const std::size_t size = converted.serializedSize();
  Ref bytes(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
  const std::span space(reinterpret_cast<std::byte*>(PyBytes_AS_STRING(bytes.get())), size);
  unlocked(workOf(converted), [&] { converted.serialize(space); });
  return bytes;
}

Value loads(ByteView data) { return Value::fromByteArray(data); }

}  // namespace torchlink::python

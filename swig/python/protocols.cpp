#include "python/protocols.h"

#include <algorithm>
#include <complex>
#include <cstring>

#include "python/scalars.h"
#include "python/values.h"
#include "torchlink/index.h"

namespace torchlink::python {
namespace {

enum class Category : std::uint8_t { Bool, Integer, Float, Complex };

Category categoryOf(DType dtype) {
  switch (info(dtype).numpyKind) {
    case 'b':
      return Category::Bool;
    case 'i':
    case 'u':
      return Category::Integer;
    case 'c':
      return Category::Complex;
    default:
      return Category::Float;
  }
}

bool isSequence(const Value& value) {
  return value.kind() == ValueKind::List || value.kind() == ValueKind::Tuple;
}

// Returns a tensor or a number, or nothing for an object that may define the operator itself.
std::optional<Value> operandOf(PyObject* object) {
  std::optional<Value> value = toValueIfAny(object);
  if (!value || value->kind() == ValueKind::None || value->kind() == ValueKind::String ||
      value->kind() == ValueKind::Dict) {
    return std::nullopt;
  }
  if (isSequence(*value)) {
    return Tensor::from(*value);
  }
  return value;
}

std::optional<std::int64_t> boundOf(PyObject* object) {
  if (object == Py_None) {
    return std::nullopt;
  }
  return checked(PyNumber_AsSsize_t(object, nullptr));
}

Index indexOf(PyObject* key) {
  if (PyLong_CheckExact(key)) {
    return {checked<std::int64_t>(PyNumber_AsSsize_t(key, PyExc_IndexError))};
  }
  if (PySlice_Check(key)) {
    const auto* slice = reinterpret_cast<PySliceObject*>(key);
    return {Index::Slice{boundOf(slice->start), boundOf(slice->stop),
                         boundOf(slice->step).value_or(1)}};
  }
  if (key == Py_None) {
    return {Index::NewAxis{}};
  }
  if (key == Py_Ellipsis) {
    return {Index::Ellipsis{}};
  }
  const Value value = toValueIfAny(key).value_or(Value());
  if (value.kind() == ValueKind::Int) {
    return {value.toLong()};
  }
  if (value.kind() == ValueKind::Tensor) {
    return {value.toTensor()};
  }
  if (value.kind() == ValueKind::Bool || isSequence(value)) {
    const Tensor positions = Tensor::from(value);
    return {positions.numel() == 0 ? positions.to(DType::Int64) : positions};
  }
  throw wrongType("integers, slices, None, ... or arrays as indices", key);
}

std::vector<Index> indicesOf(PyObject* key) {
  std::vector<Index> indices(PyTuple_Check(key) ? PyTuple_GET_SIZE(key) : 1);
  for (Py_ssize_t i = 0; i < std::ssize(indices); ++i) {
    indices[i] = indexOf(PyTuple_Check(key) ? PyTuple_GET_ITEM(key, i) : key);
  }
  return indices;
}

std::int64_t rowsOf(const Tensor& tensor) {
  if (tensor.ndim() == 0) {
    throw Error(ErrorKind::WrongType, "expected a tensor with a length, got one of rank 0");
  }
  return tensor.shape().front();
}

template <class Stored, class Given = Stored>
Ref readNumber(const std::byte* element) {
  Stored number;
  std::memcpy(&number, element, sizeof number);
  if constexpr (std::is_arithmetic_v<Stored>) {
    return toPython(static_cast<Given>(number));
  } else {
    return Ref(PyComplex_FromDoubles(number.real(), number.imag()));
  }
}

// How to make Python numbers: the dtype to copy the elements as, and what reads one of those.
struct Decoder {
  DType dtype;
  Ref (*read)(const std::byte*);
};

Decoder decoderOf(DType dtype) {
  switch (dtype) {
    case DType::Bool:
      return {dtype, readNumber<std::uint8_t, bool>};
    case DType::Uint8:
      return {dtype, readNumber<std::uint8_t, std::int64_t>};
    case DType::Int32:
      return {dtype, readNumber<std::int32_t, std::int64_t>};
    case DType::Float64:
      return {dtype, readNumber<double>};
    case DType::Complex64:
      return {dtype, readNumber<std::complex<float>>};
    case DType::Complex128:
      return {dtype, readNumber<std::complex<double>>};
    default:
      return categoryOf(dtype) == Category::Integer
                 ? Decoder{DType::Int64, readNumber<std::int64_t>}
                 : Decoder{DType::Float32, readNumber<float, double>};
  }
}

Ref nest(std::span<const std::int64_t> shape, const Decoder& decoder, std::size_t size,
         const std::byte*& next) {
  if (shape.empty()) {
    return decoder.read(std::exchange(next, next + size));
  }
  Ref list(PyList_New(shape.front()));
  for (Py_ssize_t i = 0; i < shape.front(); ++i) {
    PyList_SET_ITEM(list.get(), i, nest(shape.subspan(1), decoder, size, next).release());
  }
  return list;
}

}  // namespace

PyObject* applyBinary(PyObject* left, PyObject* right, Operation direct, Operation reflected) {
  return slot([&] {
    const Tensor* first = tensorIn(left);
    const Tensor& self = first != nullptr ? *first : *tensorIn(right);
    const std::optional<Value> other = operandOf(first != nullptr ? right : left);
    if (!other) {
      return Ref::to(Py_NotImplemented);
    }
    return toPython(unlocked(workOf(self) + workOf(*other), [&] {
      return (self.*(first != nullptr ? direct : reflected))(*other);
    }));
  });
}

PyObject* applyInPlace(PyObject* left, PyObject* right, Operation operation) {
  return slot([&] {
    const Tensor& self = *tensorIn(left);
    const std::optional<Value> other = operandOf(right);
    if (!other) {
      return Ref::to(Py_NotImplemented);
    }
    unlocked(workOf(self) + workOf(*other), [&] {
      const Tensor result = (self.*operation)(*other);
      if (categoryOf(result.dtype()) > categoryOf(self.dtype())) {
        throw Error(ErrorKind::WrongType,
                    "expected a result that " + std::string(info(self.dtype()).name) +
                        " can hold in place, got " + std::string(info(result.dtype()).name));
      }
      self.copyFrom(result);
    });
    return Ref::to(left);
  });
}

PyObject* applyUnary(PyObject* self, Tensor (Tensor::*operation)() const) {
  const Tensor& tensor = *tensorIn(self);
  return slot(
      [&] { return toPython(unlocked(workOf(tensor), [&] { return (tensor.*operation)(); })); });
}

PyObject* power(PyObject* left, PyObject* right, PyObject* modulus) {
  return modulus == Py_None ? applyBinary(left, right, &Tensor::pow, &Tensor::rpow)
                            : Py_NewRef(Py_NotImplemented);
}

PyObject* powerInPlace(PyObject* left, PyObject* right, PyObject* /*modulus*/) {
  return applyInPlace(left, right, &Tensor::pow);
}

PyObject* multiplyMatrices(PyObject* left, PyObject* right) {
  return slot([&] {
    const std::optional<Value> first = operandOf(left);
    const std::optional<Value> second = operandOf(right);
    if (!first || !second || first->kind() != second->kind()) {
      return Ref::to(Py_NotImplemented);
    }
    return toPython(unlocked(workOf(*first) + workOf(*second),
                             [&] { return first->toTensor().matmul(second->toTensor()); }));
  });
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  // In the order of Py_LT to Py_GE. Python swaps the operands itself.
  const Operation operations[] = {&Tensor::lt, &Tensor::le, &Tensor::eq,
                                  &Tensor::ne, &Tensor::gt, &Tensor::ge};
  return applyBinary(self, other, operations[relation], nullptr);
}

Py_ssize_t length(PyObject* self) {
  return slot([&] { return static_cast<Py_ssize_t>(rowsOf(*tensorIn(self))); });
}

PyObject* iterate(PyObject* self) { return length(self) < 0 ? nullptr : PySeqIter_New(self); }

PyObject* getRow(PyObject* self, Py_ssize_t position) {
  return slot([&] {
    const Tensor& tensor = *tensorIn(self);
    if (position < 0 || position >= rowsOf(tensor)) {
      PyErr_SetString(PyExc_IndexError, "tensor index out of range");
      return Ref();  // Every iteration ends here, and a C++ exception would take longer than it.
    }
    return toPython(tensor.select(0, position));
  });
}

PyObject* getItem(PyObject* self, PyObject* key) {
  return slot([&] {
    const Tensor& tensor = *tensorIn(self);
    const std::vector<Index> indices = indicesOf(key);
    const bool copies = std::ranges::any_of(
        indices, [](const Index& index) { return std::holds_alternative<Tensor>(index.item); });
    return toPython(unlocked(copies ? workOf(tensor) : 0, [&] { return tensor.index(indices); }));
  });
}

int setItem(PyObject* self, PyObject* key, PyObject* source) {
  return slot([&] {
    if (source == nullptr) {
      throw Error(ErrorKind::WrongType, "a tensor's elements cannot be deleted");
    }
    const Tensor& tensor = *tensorIn(self);
    const std::vector<Index> indices = indicesOf(key);
    Value value = toValue(source);
    if (isSequence(value)) {
      value = Tensor::from(value, tensor.dtype());
    }
    const bool oneElement = std::ssize(indices) == tensor.ndim() &&
                            std::ranges::all_of(indices, [](const Index& index) {
                              return std::holds_alternative<std::int64_t>(index.item);
                            });
    unlocked(oneElement ? 0 : workOf(tensor), [&] { tensor.indexPut(indices, value); });
    return 0;
  });
}

int asBool(PyObject* self) {
  return slot([&] { return PyObject_IsTrue(toItem(*tensorIn(self)).get()); });
}

PyObject* asInt(PyObject* self) {
  return slot([&] { return Ref(PyNumber_Long(toItem(*tensorIn(self)).get())); });
}

PyObject* asFloat(PyObject* self) {
  return slot([&] { return Ref(PyNumber_Float(toItem(*tensorIn(self)).get())); });
}

PyObject* asIndex(PyObject* self) {
  return slot([&] {
    const Tensor& tensor = *tensorIn(self);
    if (tensor.ndim() != 0 || categoryOf(tensor.dtype()) != Category::Integer) {
      throw Error(ErrorKind::WrongType, "expected an integer tensor of rank 0 as an index, got " +
                                            std::string(info(tensor.dtype()).name) + " of rank " +
                                            std::to_string(tensor.ndim()));
    }
    return toItem(tensor);
  });
}

Ref toList(const Tensor& tensor) {
  const Decoder decoder = decoderOf(tensor.dtype());
  const std::size_t size = info(decoder.dtype).size;
  if (std::cmp_greater(tensor.numel(), PY_SSIZE_T_MAX / size)) {
    throw std::bad_alloc();
  }
  Bytes elements(tensor.numel() * size);
  unlocked(workOf(tensor), [&] { tensor.copyTo(Destination(elements, decoder.dtype)); });
  const std::byte* next = elements.data();
  return nest(tensor.shape(), decoder, size, next);
}

Ref toItem(const Tensor& tensor) {
  if (tensor.numel() != 1) {
    throw Error(ErrorKind::InvalidArgument,
                "expected a tensor of one element, got one of " + std::to_string(tensor.numel()));
  }
  const Decoder decoder = decoderOf(tensor.dtype());
  alignas(16) std::byte element[16];
  tensor.copyTo(Destination(std::span(element, info(decoder.dtype).size), decoder.dtype));
  return decoder.read(element);
}

}  // namespace torchlink::python

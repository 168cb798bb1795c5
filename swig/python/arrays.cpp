#include "python/arrays.h"

#include <algorithm>
#include <cstring>

#include "python/scalars.h"

namespace torchlink::python {
namespace {

std::int64_t sum(std::int64_t start, std::int64_t count, std::int64_t step) {
  if (step != 0 && count > (INT64_MAX - start) / step) {
    throw Error(ErrorKind::InvalidArgument,
                "expected an array of under 2^63 bytes, got a larger one");
  }
  return start + count * step;
}

Shape rowMajorSteps(const Shape& shape, std::int64_t size) {
  Shape steps(shape.size());
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    steps[dim] = size;
    size = sum(0, shape[dim], size);
  }
  return steps;
}

// Says what keeps a tensor from describing the array's memory; null if nothing does.
const char* irregularity(const Foreign& array, std::int64_t size) {
  if (array.swapped) {
    return "the opposite byte order to this machine's";
  }
  bool aligned = reinterpret_cast<std::uintptr_t>(array.first) % size == 0;
  for (const std::int64_t step : array.steps) {
    if (step < 0) {
      return "a negative stride";
    }
    aligned = aligned && step % size == 0;
  }
  return aligned ? nullptr : "misaligned elements";
}

template <std::size_t size>
std::byte* gather(const Foreign& array, std::size_t dim, const std::byte* from, std::byte* to) {
  const std::int64_t step = array.steps[dim];
  const bool last = dim + 1 == array.shape.size();
  for (std::int64_t left = array.shape[dim]; left > 0; --left, from += step) {
    to = last ? std::copy_n(from, size, to) : gather<size>(array, dim + 1, from, to);
  }
  return to;
}

Tensor copyOf(const Foreign& array, std::int64_t size) {
  std::int64_t length = size;
  bool dense = true;
  for (std::size_t dim = array.shape.size(); dim-- > 0;) {
    dense = dense && (array.shape[dim] == 1 || array.steps[dim] == length);
    length = sum(0, array.shape[dim], length);
  }
  const Unlocked released(length / size);
  std::unique_ptr<std::byte[]> gathered;
  if (!dense) {
    gathered = std::make_unique_for_overwrite<std::byte[]>(length);
    const auto narrow = size == 1 ? gather<1> : gather<2>;
    const auto wide = size == 8 ? gather<8> : gather<16>;
    (size < 4 ? narrow : size == 4 ? gather<4> : wide)(array, 0, array.first, gathered.get());
  }
  const ByteView bytes(dense ? array.first : gathered.get(), static_cast<std::size_t>(length));
  return Tensor::of(Source(bytes, array.dtype, array.swapped), array.shape);
}

}  // namespace

Error cannotShare(std::string_view has) {
  return {ErrorKind::InvalidArgument, "cannot share the memory of an array that has " +
                                          std::string(has) + "; torchlink.tensor copies it"};
}

Error unsupportedDType(PyObject* array, const std::string& otherwise) {
  static PyObject* const attribute = interned("dtype");
  const Ref dtype = optionalAttribute(array, attribute);
  std::string message = "expected an array of ";
  for (const DTypeInfo& row : dtypes()) {
    message += std::string(row.name) + ", ";
  }
  message += "got one of ";
  message += dtype ? toText(Ref(PyObject_Str(dtype.get())).get()) : std::string_view(otherwise);
  return {ErrorKind::WrongType, message};
}

Tensor adopt(Foreign array, IfIrregular choice) {
  if (std::ranges::any_of(array.shape, [](std::int64_t extent) { return extent <= 0; })) {
    return Tensor::zeros(array.shape, array.dtype);
  }
  const std::int64_t size = info(array.dtype).size;
  if (array.steps.empty()) {
    array.steps = rowMajorSteps(array.shape, size);
  }
  for (std::size_t dim = 0; dim < array.shape.size(); ++dim) {
    // A step that is never taken may be anything.
    if (array.shape[dim] == 1 && (array.steps[dim] < 0 || array.steps[dim] % size != 0)) {
      array.steps[dim] = size;
    }
  }
  if (const char* reason = irregularity(array, size)) {
    if (choice == IfIrregular::Refuse) {
      throw cannotShare(reason);
    }
    return copyOf(array, size);
  }
  std::int64_t length = size;
  for (std::size_t dim = 0; dim < array.shape.size(); ++dim) {
    length = sum(length, array.shape[dim] - 1, array.steps[dim]);
    array.steps[dim] /= size;
  }
  SharedMemory memory{
      {array.first, static_cast<std::size_t>(length)}, std::move(array.owner), array.readOnly};
  return Tensor::wrapStrided(std::move(memory), array.dtype, array.shape, array.steps);
}

}  // namespace torchlink::python

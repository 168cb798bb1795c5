// The factories of Tensor.

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <algorithm>
#include <cstring>

#include "core/aten.h"
#include "core/containers.h"
#include "core/elements.h"
#include "core/errors.h"
#include "core/numbers.h"
#include "core/storage.h"
#include "core/threads.h"
#include "torchlink/value.h"

namespace torchlink {
namespace {

/// Returns the sizes, with a -1 worked out, of a dense tensor that has exactly `bytes` bytes.
at::DimVector fit(std::string_view operation, const Shape& shape, DType dtype, std::size_t bytes) {
  const DTypeInfo& type = info(dtype);
  at::DimVector sizes(shape.begin(), shape.end());
  if (auto* open = std::ranges::find(sizes, -1); open != sizes.end()) {
    if (std::ranges::count(sizes, -1) > 1) {
      fail(ErrorKind::InvalidArgument, operation, ": only one size may be -1, got shape ",
           describe(shape));
    }
    *open = 1;
    const std::size_t unit = denseBytes(operation, sizes, dtype);
    if (unit == 0 || bytes % unit != 0) {
      fail(ErrorKind::InvalidArgument, operation, ": cannot work out the -1 in shape ",
           describe(shape), " from ", bytes / type.size, " elements of ", type.name, " (", bytes,
           " bytes)");
    }
    *open = static_cast<std::int64_t>(bytes / unit);
  }
  if (const std::size_t needed = denseBytes(operation, sizes, dtype); needed != bytes) {
    fail(ErrorKind::InvalidArgument, operation, ": shape ", describe(shape), " needs ",
         needed / type.size, " elements of ", type.name, " (", needed, " bytes), got ",
         bytes / type.size, " (", bytes, " bytes)");
  }
  return sizes;
}

Tensor filled(std::string_view operation, const Sizes& shape, const Value& number, DType dtype,
              MemoryFormat format) {
  const Element element = elementOf(operation, number, dtype);
  if (element == Element{}) {
    return fromAten(allocate(operation, shape, dtype, format, Fill::Zeros));
  }
  std::array<Element, 64> pattern;
  const std::span<std::byte> block = std::as_writable_bytes(std::span(pattern));
  const std::size_t size = info(dtype).size;
  std::memcpy(block.data(), element.data(), size);
  for (std::size_t done = size; done < block.size(); done *= 2) {
    std::memcpy(block.data() + done, block.data(), done);
  }
  at::Tensor tensor = allocate(operation, shape, dtype, format);
  const std::span<std::byte> bytes = bytesOf(tensor);
  for (std::size_t at = 0; at < bytes.size(); at += block.size()) {
    std::memcpy(bytes.data() + at, block.data(), std::min(block.size(), bytes.size() - at));
  }
  return fromAten(std::move(tensor));
}

constexpr std::string_view fromName = "tensor from values";

/// Returns the shape that nested lists have if they are all like the first at their depth.
Shape leadingShape(const Value& data) {
  Shape shape;
  const Value* first = &data;
  for (; isSequence(*first); first = first->items().data()) {
    shape.push_back(first->size());
    if (first->size() == 0) {
      return shape;
    }
  }
  if (first->kind() == ValueKind::Tensor) {
    const at::Tensor tensor = defined(fromName, first->toTensor());
    shape.insert(shape.end(), tensor.sizes().begin(), tensor.sizes().end());
  }
  return shape;
}

/// Visits the numbers and tensors in nested lists, and refuses lists that are not of this shape.
template <class Visit>
void forEachLeaf(const Value& data, at::IntArrayRef shape, const Visit& visit) {
  const auto ragged = [&](const auto&... found) {
    fail(ErrorKind::InvalidArgument, fromName, ": the lists are ragged: expected an item of shape ",
         describe(shape), ", got ", found...);
  };
  if (isNumber(data)) {
    if (!shape.empty()) {
      ragged("a number");
    }
    visit(data);
  } else if (isSequence(data)) {
    if (shape.empty() || shape[0] != data.size()) {
      ragged("a list of length ", data.size());
    }
    for (const Value& item : data.items()) {
      forEachLeaf(item, shape.slice(1), visit);
    }
  } else if (data.kind() == ValueKind::Tensor) {
    if (const at::Tensor tensor = defined(fromName, data.toTensor()); tensor.sizes() != shape) {
      ragged("a tensor of shape ", describe(tensor.sizes()));
    }
    visit(data);
  } else {
    fail(ErrorKind::WrongType, fromName, ": expected numbers, tensors or lists of them, got ",
         nameOf(data.kind()));
  }
}

at::ScalarType naturalType(const Value& leaf) {
  switch (leaf.kind()) {
    case ValueKind::Bool:
      return at::kBool;
    case ValueKind::Int:
      return at::kLong;
    case ValueKind::Float:
      return at::kFloat;
    default:
      return toAten(leaf.toTensor().dtype());
  }
}

/// Refuses a tensor with an element that elementOf would refuse.
void checkHolds(const at::Tensor& tensor, DType dtype) {
  if (holdsExactly(dtype, dtypeOf(tensor))) {
    return;
  }
  const at::ScalarType type = toAten(dtype);
  const auto holds = [&] {
    if (tensor.is_complex() && !c10::isComplexType(type)) {
      return false;
    }
    const bool whole = c10::isIntegralType(tensor.scalar_type(), true);
    const at::ScalarType wide = tensor.is_complex() ? at::kComplexDouble : at::kDouble;
    const at::Tensor before = tensor.to(whole ? at::kLong : wide);
    const at::Tensor after = tensor.to(type);
    return c10::isIntegralType(type, true) ? after.to(before.scalar_type()).equal(before)
                                           : after.to(wide).isfinite().equal(before.isfinite());
  };
  if (!guarded(fromName, ErrorKind::InvalidArgument, {.work = tensor.numel()}, holds)) {
    fail(ErrorKind::InvalidArgument, fromName, ": ", info(dtype).name,
         " cannot hold the elements of this ", nameOf(tensor.scalar_type()),
         " tensor; to(dtype) converts regardless");
  }
}

}  // namespace

Tensor Tensor::of(const Source& data, const Shape& shape) {
  return of(data, MemoryFormat::Contiguous, shape);
}

Tensor Tensor::of(const Source& data, MemoryFormat format, const Shape& shape) {
  at::Tensor tensor = allocate("Tensor.of", fit("Tensor.of", shape, data.dtype, data.bytes.size()),
                               data.dtype, format);
  copyElements(data.bytes, bytesOf(tensor).data(), data.dtype, data.swapped);
  return fromAten(std::move(tensor));
}

Tensor Tensor::from(const Value& data, std::optional<DType> dtype) {
  const Shape shape = leadingShape(data);
  // This pass also refuses ragged lists before their first items can cause a large allocation.
  at::ScalarType common = at::ScalarType::Undefined;
  forEachLeaf(data, shape, [&](const Value& leaf) {
    const at::ScalarType own = naturalType(leaf);
    if (common == at::ScalarType::Undefined) {
      common = own;
    } else if (!dtype && own != common) {
      common = guarded(fromName, ErrorKind::WrongType, {},
                       [&] { return c10::promoteTypes(common, own); });
    }
  });
  const DType type = dtype.value_or(findDType(common).value_or(DType::Float32));
  const std::size_t size = info(type).size;
  at::Tensor result = allocate(fromName, shape, type);
  std::byte* next = bytesOf(result).data();
  forEachLeaf(data, shape, [&](const Value& leaf) {
    if (isNumber(leaf)) {
      std::memcpy(next, elementOf(fromName, leaf, type).data(), size);
      next += size;
    } else {
      const at::Tensor tensor = toAten(leaf.toTensor());
      checkHolds(tensor, type);
      writeElements(tensor, next, type, false);
      next += tensor.numel() * size;
    }
  });
  return fromAten(std::move(result));
}

Tensor Tensor::wrap(SharedMemory memory, DType dtype, const Shape& shape) {
  return wrap(std::move(memory), dtype, MemoryFormat::Contiguous, shape);
}

Tensor Tensor::wrap(SharedMemory memory, DType dtype, MemoryFormat format, const Shape& shape) {
  const at::DimVector sizes = fit("Tensor.wrap", shape, dtype, memory.bytes.size());
  const at::DimVector strides = denseStrides("Tensor.wrap", sizes, format);
  return fromAten(share("Tensor.wrap", std::move(memory), dtype, sizes, strides));
}

Tensor Tensor::wrapStrided(SharedMemory memory, DType dtype, const Sizes& shape,
                           const Sizes& strides) {
  return fromAten(share("Tensor.wrap", std::move(memory), dtype, shape, strides));
}

Tensor Tensor::zeros(const Sizes& shape, DType dtype, MemoryFormat memoryFormat) {
  return filled("zeros", shape, 0, dtype, memoryFormat);
}

Tensor Tensor::ones(const Sizes& shape, DType dtype, MemoryFormat memoryFormat) {
  return filled("ones", shape, 1, dtype, memoryFormat);
}

Tensor Tensor::full(const Sizes& shape, const Value& number, DType dtype,
                    MemoryFormat memoryFormat) {
  return filled("full", shape, number, dtype, memoryFormat);
}

Tensor Tensor::arange(std::int64_t start, std::int64_t stop, std::int64_t step, DType dtype) {
  if (step == 0) {
    fail(ErrorKind::InvalidArgument, "arange: the step must not be 0");
  }
  if (step > 0 ? stop < start : stop > start) {
    fail(ErrorKind::InvalidArgument, "arange: a step of ", step, " leads from ", start,
         " away from ", stop);
  }
  // Unsigned, since the distance between two int64 can pass 2^63.
  const auto first = static_cast<std::uint64_t>(start);
  const auto end = static_cast<std::uint64_t>(stop);
  const auto stride = static_cast<std::uint64_t>(step);
  const std::uint64_t distance = step > 0 ? end - first : first - end;
  const std::uint64_t count =
      distance == 0 ? 0 : ((distance - 1) / (step > 0 ? stride : 0 - stride)) + 1;
  if (count > 0) {
    elementOf("arange", start, dtype);
    elementOf("arange", static_cast<std::int64_t>(first + ((count - 1) * stride)), dtype);
  }
  const auto length = static_cast<std::int64_t>(std::min<std::uint64_t>(count, INT64_MAX));
  at::Tensor numbers = allocate("arange", {length}, DType::Int64);
  auto* out = numbers.mutable_data_ptr<std::int64_t>();
  for (std::uint64_t i = 0; i < count; ++i) {
    out[i] = static_cast<std::int64_t>(first + (i * stride));
  }
  const Tensor result = fromAten(std::move(numbers));
  return result.to(dtype);
}

Tensor Tensor::randn(const Sizes& shape, std::int64_t seed) {
  at::Tensor tensor = allocate("randn", shape, DType::Float32);
  guarded("randn", ErrorKind::InvalidArgument, {}, [&] {
    tensor.normal_(0, 1, at::detail::createCPUGenerator(static_cast<std::uint64_t>(seed)));
  });
  return fromAten(std::move(tensor));
}

}  // namespace torchlink

#include "core/storage.h"

#include <c10/core/AutogradState.h>
#include <c10/util/safe_numerics.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/aten.h"
#include "core/errors.h"
#include "core/platform.h"

namespace torchlink {
namespace {

// As in libtorch's own allocator.
constexpr std::uintptr_t alignment = 64;

// A block this large tends to be fresh from the system, and faulting it in by small pages takes ten
// times as long as copying into it.
constexpr std::size_t largeBlock = std::size_t{4} << 20U;

void releaseBlock(void* block) { std::free(block); }

// This deleter marks a storage as the caller's memory, whose SharedMemory is its context.
void releaseShared(void* memory) { delete static_cast<SharedMemory*>(memory); }

/// Returns an inference tensor, as every operator's result here is, on a storage that cannot move.
at::Tensor tensorOn(at::DataPtr data, std::size_t bytes, DType dtype) {
  const auto type = caffe2::TypeMeta::fromScalarType(toAten(dtype));
  c10::Storage storage(c10::Storage::use_byte_size_t(), bytes, std::move(data));

  // The constructor reads this one flag, and c10::InferenceMode sets much else.
  struct InferenceFlag {
    c10::AutogradState& state = c10::AutogradState::get_tls_state();
    bool before = state.get_inference_mode();
    ~InferenceFlag() { state.set_inference_mode(before); }
  } const flag;
  flag.state.set_inference_mode(true);
  return at::detail::make_tensor<c10::TensorImpl>(std::move(storage),
                                                  c10::DispatchKeySet(c10::DispatchKey::CPU), type);
}

/// Returns the bytes that strides reach over; the largest number if that overflows.
std::uint64_t reach(at::IntArrayRef sizes, at::IntArrayRef strides, std::uint64_t elementSize) {
  if (std::ranges::find(sizes, 0) != sizes.end()) {
    return 0;
  }
  std::uint64_t total = 1;
  bool overflows = false;
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    std::uint64_t step = 0;
    overflows |= c10::mul_overflows(static_cast<std::uint64_t>(sizes[dim] - 1),
                                    static_cast<std::uint64_t>(strides[dim]), &step);
    overflows |= c10::add_overflows(total, step, &total);
  }
  overflows |= c10::mul_overflows(total, elementSize, &total);
  return overflows ? UINT64_MAX : total;
}

}  // namespace

std::size_t denseBytes(std::string_view operation, at::IntArrayRef sizes, DType dtype) {
  if (sizes.size() > maxRank) {
    fail(ErrorKind::InvalidArgument, operation, ": the shape has ", sizes.size(),
         " dimensions, expected at most ", maxRank);
  }
  std::uint64_t bytes = info(dtype).size;
  bool empty = false;
  for (const std::int64_t size : sizes) {
    if (size < 0) {
      fail(ErrorKind::InvalidArgument, operation, ": shape ", describe(sizes),
           " has a negative size");
    }
    // An empty tensor has strides too, so its other sizes must not overflow either.
    if (size == 0) {
      empty = true;
    } else if (c10::mul_overflows(bytes, static_cast<std::uint64_t>(size), &bytes) ||
               bytes > INT64_MAX) {
      fail(ErrorKind::InvalidArgument, operation, ": shape ", describe(sizes), " of ",
           info(dtype).name, " is too large: it passes 2^63 bytes");
    }
  }
  return empty ? 0 : bytes;
}

at::DimVector denseStrides(std::string_view operation, at::IntArrayRef sizes, MemoryFormat format) {
  const bool channelsLast = format != MemoryFormat::Contiguous;
  if (channelsLast) {
    const std::string_view name = nameOf(format);
    if (format == MemoryFormat::Strided) {
      fail(ErrorKind::InvalidArgument, operation,
           ": expected contiguous, channels_last or channels_last_3d, got ", name);
    }
    const std::size_t rank = format == MemoryFormat::ChannelsLast ? 4 : 5;
    if (sizes.size() != rank) {
      fail(ErrorKind::InvalidArgument, operation, ": ", name, " needs ", rank,
           " dimensions, got shape ", describe(sizes));
    }
  }
  at::DimVector strides(sizes.size());
  std::int64_t step = 1;
  const auto place = [&](std::size_t dim) {
    strides[dim] = step;
    step *= std::max<std::int64_t>(sizes[dim], 1);
  };
  if (channelsLast) {
    place(1);
  }
  for (std::size_t dim = sizes.size(); dim-- > 0;) {
    if (!channelsLast || dim != 1) {
      place(dim);
    }
  }
  return strides;
}

at::Tensor allocate(std::string_view operation, at::IntArrayRef sizes, DType dtype,
                    MemoryFormat format, Fill fill) {
  const std::size_t bytes = denseBytes(operation, sizes, dtype);
  // Aligning by hand keeps malloc's fast path for small blocks and calloc's for untouched pages.
  const std::size_t padded = bytes + alignment;
  void* block = fill == Fill::Zeros ? std::calloc(padded, 1) : std::malloc(padded);
  if (block == nullptr) {
    fail(ErrorKind::OutOfMemory, operation, ": cannot allocate ", bytes, " bytes for shape ",
         describe(sizes));
  }
  if (fill == Fill::Nothing && bytes >= largeBlock) {
    platform::preferHugePages({static_cast<std::byte*>(block), padded});
  }
  const std::uintptr_t gap = alignment - (reinterpret_cast<std::uintptr_t>(block) % alignment);
  at::Tensor tensor =
      tensorOn({static_cast<std::byte*>(block) + gap, block, releaseBlock, at::kCPU}, bytes, dtype);
  if (format == MemoryFormat::Contiguous) {
    tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  } else {
    const at::DimVector strides = denseStrides(operation, sizes, format);
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, at::IntArrayRef(strides));
  }
  return tensor;
}

at::Tensor share(std::string_view operation, SharedMemory memory, DType dtype,
                 at::IntArrayRef sizes, at::IntArrayRef strides) {
  const DTypeInfo& type = info(dtype);
  const std::span<std::byte> bytes = memory.bytes;
  const bool empty = denseBytes(operation, sizes, dtype) == 0;
  if (strides.size() != sizes.size() ||
      std::ranges::any_of(strides, [](std::int64_t stride) { return stride < 0; })) {
    fail(ErrorKind::InvalidArgument, operation, ": got strides ", describe(strides),
         ", expected one that is not negative for each size of ", describe(sizes));
  }
  if (reach(sizes, strides, type.size) > bytes.size()) {
    fail(ErrorKind::InvalidArgument, operation, ": shape ", describe(sizes), " of ", type.name,
         " with strides ", describe(strides), " reaches past the ", bytes.size(), " bytes given");
  }
  if (!empty && reinterpret_cast<std::uintptr_t>(bytes.data()) % type.size != 0) {
    fail(ErrorKind::InvalidArgument, operation, ": ", type.name, " needs memory aligned to ",
         int{type.size}, " bytes, and this is misaligned; Tensor.of copies from any address");
  }
  auto* context = new SharedMemory(std::move(memory));
  at::Tensor tensor =
      tensorOn({bytes.data(), context, releaseShared, at::kCPU}, bytes.size(), dtype);
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
  return tensor;
}

bool isReadOnly(const at::Tensor& tensor) noexcept {
  if (!tensor.defined() || !tensor.has_storage()) {
    return false;
  }
  const at::DataPtr& data = tensor.storage().unsafeGetStorageImpl()->_mutable_data_ptr_no_checks();
  const auto* memory = data.cast_context<SharedMemory>(releaseShared);
  return memory != nullptr && memory->readOnly;
}

std::span<std::byte> bytesOf(const at::Tensor& tensor) {
  const std::size_t size = tensor.is_contiguous()
                               ? tensor.numel() * tensor.itemsize()
                               : reach(tensor.sizes(), tensor.strides(), tensor.itemsize());
  // An empty tensor has no first element, but a buffer still needs an address.
  alignas(alignment) static std::byte nowhere{};
  return {size == 0 ? &nowhere : static_cast<std::byte*>(tensor.mutable_data_ptr()), size};
}

bool overlap(ByteView first, ByteView second) noexcept {
  const std::less<> before;
  return before(first.data(), second.data() + second.size()) &&
         before(second.data(), first.data() + first.size());
}

MemoryFormat formatOf(const at::Tensor& tensor) {
  if (tensor.dim() == 4 || tensor.dim() == 5) {
    const bool flat = tensor.dim() == 4;
    const auto last = flat ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::ChannelsLast3d;
    if (tensor.is_contiguous(last) &&
        (!tensor.is_contiguous() || tensor.unsafeGetTensorImpl()->is_strides_like(last))) {
      return flat ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
    }
  }
  return tensor.is_contiguous() ? MemoryFormat::Contiguous : MemoryFormat::Strided;
}

}  // namespace torchlink

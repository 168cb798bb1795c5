#include "core/elements.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cstring>

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define TORCHLINK_SWAP_AVX2
#endif

#include "core/aten.h"
#include "core/errors.h"
#include "core/numbers.h"
#include "core/storage.h"
#include "core/threads.h"

namespace torchlink {
namespace {

// Small enough to stay in the cache between being written and being read.
constexpr std::size_t pieceBytes = std::size_t{512} * 1024;

#ifdef TORCHLINK_SWAP_AVX2
/// Swaps whole vectors, and returns how many bytes that covered. Baseline x86-64 has no byte
/// shuffle, so a compiler cannot do this on its own.
__attribute__((target("avx2"))) std::size_t swapVectors(ByteView from, std::byte* to, char width) {
  const __m256i positions = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  const __m256i order = _mm256_xor_si256(positions, _mm256_set1_epi8(static_cast<char>(width - 1)));
  const std::size_t count = from.size() / (2 * sizeof(__m256i)) * 2;
  const auto* source = reinterpret_cast<const __m256i_u*>(from.data());
  auto* target = reinterpret_cast<__m256i_u*>(to);
  for (std::size_t i = 0; i < count; i += 2) {
    const __m256i first = _mm256_loadu_si256(source + i);
    const __m256i second = _mm256_loadu_si256(source + i + 1);
    _mm256_storeu_si256(target + i, _mm256_shuffle_epi8(first, order));
    _mm256_storeu_si256(target + i + 1, _mm256_shuffle_epi8(second, order));
  }
  return count * sizeof(__m256i);
}
#endif

/// Maps each group of `width` bytes. The local copy shows the compiler that nothing is aliased.
template <std::size_t width, class Map>
void mapGroups(ByteView from, std::byte* to, Map map) {
  for (std::size_t at = 0; at + width <= from.size(); at += width) {
    std::array<std::byte, width> group;
    std::memcpy(group.data(), from.data() + at, width);
    for (std::size_t i = 0; i < width; ++i) {
      to[at + i] = map(group, i);
    }
  }
}

template <std::size_t width>
void swapNumbers(ByteView from, std::byte* to) {
  std::size_t done = 0;
#ifdef TORCHLINK_SWAP_AVX2
  done = __builtin_cpu_supports("avx2") ? swapVectors(from, to, width) : 0;
#endif
  mapGroups<width>(from.subspan(done), to + done,
                   [](const auto& number, std::size_t i) { return number[width - 1 - i]; });
}

void copyBools(ByteView from, std::byte* to) {
  const auto normal = [](const auto& bools, std::size_t i) {
    return static_cast<std::byte>(bools[i] != std::byte{0});
  };
  const std::size_t whole = from.size() / 16 * 16;
  mapGroups<16>(from.first(whole), to, normal);
  mapGroups<1>(from.subspan(whole), to + whole, normal);
}

bool isPlain(const at::Tensor& tensor, DType dtype) {
  return tensor.is_cpu() && tensor.is_contiguous() && tensor.scalar_type() == toAten(dtype);
}

template <class Job>
auto copying(std::int64_t work, Job job) {
  return guarded("copy", ErrorKind::InvalidArgument, {.work = work}, std::move(job));
}

/// Returns the dtype in which copyTo writes `held` elements into an array of `wanted` ones.
DType writtenAs(DType held, DType wanted) {
  if (held == wanted) {
    return held;
  }
  DType written = wanted;
  if (info(held).numpyKind == 'c' && (wanted == DType::Float32 || wanted == DType::Float64)) {
    written = wanted == DType::Float32 ? DType::Complex64 : DType::Complex128;
  }
  if (!holdsExactly(written, held)) {
    fail(ErrorKind::WrongType, "cannot read a tensor of dtype ", info(held).name, " as ",
         info(wanted).name, " without loss; convert it first with to(", info(wanted).name, ")");
  }
  return written;
}

}  // namespace

void copyElements(ByteView from, std::byte* to, DType dtype, bool swap) {
  const DTypeInfo& type = info(dtype);
  const int width = !swap ? 1 : type.size / (type.numpyKind == 'c' ? 2 : 1);
  if (dtype == DType::Bool) {
    copyBools(from, to);
  } else if (width == 2) {
    swapNumbers<2>(from, to);
  } else if (width == 4) {
    swapNumbers<4>(from, to);
  } else if (width == 8) {
    swapNumbers<8>(from, to);
  } else if (!from.empty() && from.data() != to) {
    std::memcpy(to, from.data(), from.size());
  }
}

void forEachPiece(const at::Tensor& tensor, DType dtype, c10::function_ref<void(ByteView)> take) {
  if (tensor.numel() == 0 || isPlain(tensor, dtype)) {
    take(bytesOf(tensor));
    return;
  }
  const std::size_t bytes = denseBytes("copy", tensor.sizes(), dtype);
  if (bytes <= pieceBytes) {
    const at::Tensor piece = allocate("copy", tensor.sizes(), dtype);
    copying(0, [&] { piece.copy_(tensor); });
    take(bytesOf(piece));
    return;
  }
  const std::int64_t rows = tensor.size(0);
  const auto step = std::max<std::int64_t>(pieceBytes / (bytes / rows), 1);
  for (std::int64_t row = 0; row < rows; row += step) {
    const auto part = [&] { return tensor.slice(0, row, row + step).squeeze(0); };
    forEachPiece(copying(0, part), dtype, take);
  }
}

void writeElements(const at::Tensor& tensor, std::byte* to, DType dtype, bool swap) {
  const std::size_t elementSize = info(dtype).size;
  const std::span<std::byte> target(to, tensor.numel() * elementSize);
  if (target.empty()) {
    return;
  }
  const ByteView source = tensor.is_cpu() ? bytesOf(tensor) : ByteView();
  if (overlap(source, target)) {
    // The caller may have wrapped the very buffer that it now copies into.
    writeElements(copying(tensor.numel(), [&] { return tensor.clone(); }), to, dtype, swap);
  } else if (isPlain(tensor, dtype)) {
    copyElements(source, to, dtype, swap);
  } else if (!swap && reinterpret_cast<std::uintptr_t>(to) % elementSize == 0) {
    const at::Tensor view =
        share("copy", {.bytes = target, .owner = nullptr}, dtype, tensor.sizes(),
              denseStrides("copy", tensor.sizes(), MemoryFormat::Contiguous));
    copying(tensor.numel(), [&] { view.copy_(tensor); });
    copyElements(target, to, dtype, false);
  } else {
    forEachPiece(tensor, dtype, [&](ByteView piece) {
      copyElements(piece, to, dtype, swap);
      to += piece.size();
    });
  }
}

std::int64_t Tensor::countAs(DType dtype) const {
  const at::Tensor tensor = defined("copyTo", *this);
  const DType written = writtenAs(dtypeOf(tensor), dtype);
  return static_cast<std::int64_t>(denseBytes("copyTo", tensor.sizes(), written) /
                                   info(dtype).size);
}

void Tensor::copyTo(const Destination& destination) const {
  const at::Tensor tensor = defined("copyTo", *this);
  const DType written = writtenAs(dtypeOf(tensor), destination.dtype);
  const std::size_t bytes = denseBytes("copyTo", tensor.sizes(), written);
  if (bytes > destination.bytes.size()) {
    const DTypeInfo& type = info(destination.dtype);
    fail(ErrorKind::InvalidArgument, "copyTo: shape ", describe(tensor.sizes()), " needs room for ",
         bytes / type.size, " elements of ", type.name, ", got ",
         destination.bytes.size() / type.size);
  }
  writeElements(tensor, destination.bytes.data(), written, destination.swapped);
}

}  // namespace torchlink

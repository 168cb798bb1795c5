#pragma once

// The plain types in which data crosses the facade. Each binding has a typemap for each of them.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include "torchlink/dtype.h"

namespace torchlink {

/// Sizes or dimensions. As a parameter it comes last, and Java takes it as `long...`.
using Shape = std::vector<std::int64_t>;

/// A Shape that is not the last parameter.
using Sizes = std::vector<std::int64_t>;

using Path = std::filesystem::path;
using Bytes = std::vector<std::byte>;

/// Bytes that a call reads and does not keep.
using ByteView = std::span<const std::byte>;

/// A stream: fills the start of its argument and returns how many bytes it wrote, 0 at the end.
/// It is called on the caller's thread only, and whatever it throws passes through unchanged.
using Reader = std::function<std::size_t(std::span<std::byte>)>;

/// The dtype that holds the C++ type T.
template <class T>
consteval DType dtypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    return DType::Uint8;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    constexpr DType wide = sizeof(T) == 4 ? DType::Int32 : DType::Int64;
    constexpr DType narrow = sizeof(T) == 1 ? DType::Int8 : DType::Int16;
    return sizeof(T) <= 2 ? narrow : wide;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::Float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::Float64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::Complex64;
  } else {
    static_assert(std::is_same_v<T, std::complex<double>>, "no dtype holds this type");
    return DType::Complex128;
  }
}

/// Dense elements in the caller's memory, borrowed for one call. They need not be aligned.
template <class Byte>
struct Elements {
  Elements(std::span<Byte> memory, DType type, bool otherByteOrder = false)
      : bytes(memory), dtype(type), swapped(otherByteOrder) {}

  /// Borrows a vector, an array or a span.
  template <std::ranges::contiguous_range Range>
  Elements(Range&& range)  // NOLINT(*-explicit-*,*-forwarding-reference-*,*-missing-std-forward)
      : bytes(reinterpret_cast<Byte*>(std::ranges::data(range)),
              std::ranges::size(range) * sizeof(std::ranges::range_value_t<Range>)),
        dtype(dtypeOf<std::ranges::range_value_t<Range>>()) {}

  std::span<Byte> bytes;
  DType dtype;
  bool swapped = false;  ///< Whether the byte order is the opposite of this machine's.
};

using Source = Elements<const std::byte>;
using Destination = Elements<std::byte>;

/// Memory that a tensor and its caller share. It stays valid for as long as `owner` is held.
/// A tensor may drop its copy of `owner` on any thread, Torchlink's own included.
struct SharedMemory {
  std::span<std::byte> bytes;
  std::shared_ptr<void> owner;
  bool readOnly = false;
};

}  // namespace torchlink

#pragma once

// Moves a tensor's elements to and from plain bytes, at any address and in either byte order.

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <bit>
#include <cstddef>

#include "torchlink/memory.h"

namespace torchlink {

inline constexpr bool littleEndian = std::endian::native == std::endian::little;

/// Copies dense elements, reversing each number's bytes if `swap`, and making each bool 0 or 1.
/// The two ranges are either the same or apart.
void copyElements(ByteView from, std::byte* to, DType dtype, bool swap);

/// Writes a tensor's elements in logical order as `dtype`. The caller has checked that they fit.
void writeElements(const at::Tensor& tensor, std::byte* to, DType dtype, bool swap);

/// Passes a tensor's elements in logical order as `dtype`, in pieces that are small if they are
/// copies. `take` runs on the caller's thread.
void forEachPiece(const at::Tensor& tensor, DType dtype, c10::function_ref<void(ByteView)> take);

}  // namespace torchlink

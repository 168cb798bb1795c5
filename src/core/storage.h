#pragma once

// Makes CPU tensors and looks at their memory without the dispatcher, which would cost more than
// all the rest of a small tensor's life.

#include <ATen/core/Tensor.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "torchlink/memory.h"
#include "torchlink/tensor.h"

namespace torchlink {

/// The most dimensions that a tensor can have, which is the byte format's limit.
inline constexpr std::size_t maxRank = 127;

/// Returns the bytes in a dense tensor. Refuses negative sizes, too many, and a total past 2^63.
std::size_t denseBytes(std::string_view operation, at::IntArrayRef sizes, DType dtype);

/// Returns the strides of a dense tensor whose sizes denseBytes accepts. Refuses a format that is
/// not for this rank.
at::DimVector denseStrides(std::string_view operation, at::IntArrayRef sizes, MemoryFormat format);

enum class Fill : std::uint8_t { Nothing, Zeros };

/// Returns a new dense tensor. Large zeros cost no memory until they are written.
at::Tensor allocate(std::string_view operation, at::IntArrayRef sizes, DType dtype,
                    MemoryFormat format = MemoryFormat::Contiguous, Fill fill = Fill::Nothing);

/// Returns a tensor on the caller's memory. Checks alignment, and that the strides stay inside.
at::Tensor share(std::string_view operation, SharedMemory memory, DType dtype,
                 at::IntArrayRef sizes, at::IntArrayRef strides);

/// Returns the addresses from a tensor's first element to the end of its last.
std::span<std::byte> bytesOf(const at::Tensor& tensor);

/// Returns whether two ranges of addresses have a byte in common.
bool overlap(ByteView first, ByteView second) noexcept;

/// Returns the ATen tensor behind a handle, and throws InvalidState for an undefined one.
at::Tensor defined(std::string_view operation, const Tensor& tensor);

/// Returns a tensor's dtype, and throws WrongType for one that the facade lacks.
DType dtypeOf(const at::Tensor& tensor);

/// Returns a tensor's format. Where several fit, it is the one that the strides were made for.
MemoryFormat formatOf(const at::Tensor& tensor);

}  // namespace torchlink

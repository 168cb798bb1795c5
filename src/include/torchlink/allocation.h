#pragma once

// For the bindings of languages whose collector must be told about native memory.

#include <cstddef>

#include "torchlink/api.h"
#include "torchlink/tensor.h"

namespace torchlink {

/// The whole block of memory that a tensor keeps alive, however little of it the tensor shows.
struct Allocation {
  const void* identity =
      nullptr;  ///< The same for all views of one block, while any of them lives.
  std::size_t size = 0;
};

/// Returns the block behind a tensor; an empty one for an undefined tensor.
TORCHLINK_API Allocation allocationOf(const Tensor& tensor) noexcept;

}  // namespace torchlink

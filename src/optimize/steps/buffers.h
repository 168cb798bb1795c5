#pragma once

// Memory for steps' results. malloc gives large blocks back to the system, and each call would then
// fault their pages in again; so freed ones are kept for reuse, within a fixed budget.

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include "kernels/kernels.h"

namespace torchlink::optimizer {

/// Returns whether our kernels can read a tensor's memory: float32, strided, on the CPU.
inline bool isPlain(const at::Tensor& tensor) {
  return tensor.defined() && tensor.scalar_type() == at::kFloat && tensor.is_cpu() &&
         tensor.layout() == at::kStrided && !tensor.is_nested() && !tensor.is_neg() &&
         !tensor._is_zerotensor();
}

/// Returns a plain tensor's data, or null for an undefined tensor.
inline const float* floatsOf(const at::Tensor& tensor) {
  return tensor.defined() ? static_cast<const float*>(tensor.const_data_ptr()) : nullptr;
}

/// These return float32 memory that is not initialized.
at::Tensor newTensor(at::IntArrayRef sizes, at::MemoryFormat format = at::MemoryFormat::Contiguous);
at::Tensor newTensor(at::IntArrayRef sizes, at::IntArrayRef strides);
c10::DataPtr newScratch(std::int64_t floats);

/// Runs a loop as at::parallel_for does, giving each thread scratch memory for so many floats.
void parallelWithScratch(std::int64_t count, std::int64_t grain, std::int64_t floats,
                         c10::function_ref<void(kernels::Range, float*)> body);

/// Blocks are kept only while these calls do not balance, that is, while a step exists.
void retainBuffers() noexcept;
void releaseBuffers() noexcept;

}  // namespace torchlink::optimizer

#pragma once

// bfloat16 runs on libtorch's kernels, which are oneDNN's on the CPU and use AMX where it exists.

#include <ATen/core/Tensor.h>

#include "kernels/kernels.h"

namespace torchlink::optimizer {

/// Returns whether this processor multiplies bfloat16 faster than float32, or the variable
/// TORCHLINK_EMULATE_BFLOAT16 asks for its results at any speed.
bool usesBfloat16();

/// Returns a float32 tensor in bfloat16, and any other as it is.
at::Tensor narrowed(const at::Tensor& tensor);

/// Lays a bfloat16 matrix of outputs by inputs out for `multiplyBfloat16`.
at::Tensor packBfloat16(const at::Tensor& matrix);

/// Returns dense bfloat16 rows times such a matrix.
at::Tensor multiplyBfloat16(const at::Tensor& rows, const at::Tensor& packed);

/// Writes a product's output from its dense bfloat16 sums, which lack the bias.
void finish(const kernels::Product& product, const at::Tensor& sums);

}  // namespace torchlink::optimizer

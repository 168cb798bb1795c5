#pragma once

// bfloat16 runs on our kernels where they have it, and on libtorch's where those use AMX or a GPU.

#include <ATen/core/Tensor.h>

#include "kernels/kernels.h"

namespace torchlink::optimizer {

/// Returns whether this processor multiplies bfloat16 faster than float32, in either way.
bool usesBfloat16();

/// Returns whether bfloat16 is for libtorch's oneDNN kernels: this processor has AMX, or the
/// variable TORCHLINK_EMULATE_AMX asks for their results at any speed.
bool usesAmx();

/// Returns a dense tensor's rows of `depth` floats as the words that our kernels multiply.
at::Tensor halvesOf(const at::Tensor& dense, std::int64_t depth);

/// Returns a float32 tensor in bfloat16, and any other as it is.
at::Tensor narrowed(const at::Tensor& tensor);

/// Lays a bfloat16 matrix of outputs by inputs out for `multiplyBfloat16`.
at::Tensor packBfloat16(const at::Tensor& matrix);

/// Returns dense bfloat16 rows times such a matrix.
at::Tensor multiplyBfloat16(const at::Tensor& rows, const at::Tensor& packed);

/// Writes a product's output from its dense bfloat16 sums, which lack the bias.
void finish(const kernels::Product& product, const at::Tensor& sums);

}  // namespace torchlink::optimizer

#pragma once

// The crossing between the facade's Tensor and ATen's.

#include <ATen/core/Tensor.h>

#include <optional>
#include <string>

#include "torchlink/dtype.h"
#include "torchlink/tensor.h"

namespace torchlink {

/// Returns the ATen tensor behind a handle; an undefined one for an undefined one.
at::Tensor toAten(const Tensor& tensor);

/// Hands an ATen tensor to the user. Throws WrongType for a dtype or a layout that the facade
/// lacks, and resolves lazy conjugation and negation. From here on its storage never moves.
Tensor fromAten(at::Tensor tensor);

at::ScalarType toAten(DType dtype);

/// Returns the facade's dtype, if it has one for this type.
std::optional<DType> findDType(at::ScalarType type) noexcept;

/// Returns PyTorch's name for any type, such as "float32" or "uint16".
std::string nameOf(at::ScalarType type);

/// Returns whether a tensor is a view of memory that was wrapped as read-only.
bool isReadOnly(const at::Tensor& tensor) noexcept;

/// Returns sizes as "[2, 3]".
std::string describe(at::IntArrayRef sizes);

}  // namespace torchlink

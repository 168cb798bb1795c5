#pragma once

// How the operations of Tensor check their arguments and enter ATen.

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string_view>
#include <utility>

#include "core/aten.h"
#include "core/threads.h"
#include "torchlink/value.h"

namespace torchlink {

using Aten = const at::Tensor&;

/// Returns a tensor that an operator can take: a defined one, within ATen's 64 dimensions.
at::Tensor operand(std::string_view operation, const Tensor& tensor);

/// Returns a tensor, or a number as a tensor that takes part in promotion as a Python number does.
at::Tensor operand(std::string_view operation, const Value& value);

/// Returns the number of elements in two tensors' broadcast shape, as a measure of work.
std::int64_t broadcastWork(const at::Tensor& first, const at::Tensor& second);

/// Runs a job that touches about `work` elements, and hands its tensor to the user.
template <class Job>
Tensor compute(std::string_view operation, std::int64_t work, Job&& job) {
  return fromAten(
      guarded(operation, ErrorKind::InvalidArgument, {.work = work}, std::forward<Job>(job)));
}

/// Applies an operator that reads every element of one tensor.
template <class Operator>
Tensor unary(std::string_view operation, const Tensor& tensor, const Operator& apply) {
  const at::Tensor self = operand(operation, tensor);
  return compute(operation, self.numel(), [&] { return apply(self); });
}

/// Applies an operator that reads no element.
template <class Operator>
Tensor viewing(std::string_view operation, const Tensor& tensor, const Operator& apply) {
  const at::Tensor self = operand(operation, tensor);
  return compute(operation, 0, [&] { return apply(self); });
}

/// Converts as Tensor::to does. It must run inside guarded().
at::Tensor converted(const at::Tensor& tensor, at::ScalarType type);

}  // namespace torchlink

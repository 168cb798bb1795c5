#include "optimize/steps/bfloat16.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/cpu/Utils.h>
#include <c10/util/env.h>

#include "optimize/steps/buffers.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

/// These operators are in no header.
c10::IValue callOneDnn(const c10::OperatorHandle& op, Stack arguments) {
  op.callBoxed(arguments);
  return std::move(arguments.back());
}

c10::OperatorHandle oneDnn(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
}

}  // namespace

bool usesBfloat16() {
  return usesAmx() || (bestKernels() != nullptr && bestKernels()->narrow != nullptr);
}

bool usesAmx() {
  static const bool supported =
      bestKernels() != nullptr && at::hasMKLDNN() &&
      callOneDnn(oneDnn("mkldnn::_is_mkldnn_bf16_supported"), {}).toBool();
  static const bool hasAmx = at::cpu::get_cpu_capabilities()["amx_bf16"] == true;
  return supported && (hasAmx || c10::utils::check_env("TORCHLINK_EMULATE_AMX") == true);
}

at::Tensor halvesOf(const at::Tensor& dense, std::int64_t depth) {
  at::Tensor words = newTensor({dense.numel() / depth, at::divup(depth, 2)});
  const kernels::Quantization job{floatsOf(dense), depth, words.mutable_data_ptr<float>()};
  at::parallel_for(
      0, words.size(0), at::divup(1 << 13, depth),
      [&](std::int64_t begin, std::int64_t end) { bestKernels()->narrow(job, {begin, end}); });
  return words;
}

at::Tensor narrowed(const at::Tensor& tensor) {
  return tensor.defined() && tensor.scalar_type() == at::kFloat ? tensor.to(at::kBFloat16) : tensor;
}

at::Tensor packBfloat16(const at::Tensor& matrix) {
  return callOneDnn(oneDnn("mkldnn::_reorder_linear_weight"), {matrix, {}}).toTensor();
}

at::Tensor multiplyBfloat16(const at::Tensor& rows, const at::Tensor& packed) {
  static const c10::OperatorHandle linear = oneDnn("mkldnn::_linear_pointwise");
  const c10::List<std::optional<at::Scalar>> noScalars;
  return callOneDnn(linear, {rows, packed, {}, "none", noScalars, ""}).toTensor();
}

void finish(const kernels::Product& product, const at::Tensor& sums) {
  const auto* halves = static_cast<const std::uint16_t*>(sums.const_data_ptr());
  at::parallel_for(0, sums.numel() / product.columns, at::divup(1 << 13, product.columns),
                   [&](std::int64_t begin, std::int64_t end) {
                     bestKernels()->finish(product, halves, {begin, end});
                   });
}

}  // namespace torchlink::optimizer

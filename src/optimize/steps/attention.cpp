#include "optimize/steps/attention.h"

#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "optimize/steps/buffers.h"
#include "optimize/steps/product.h"

namespace torchlink::optimizer {
namespace {

/// Beyond this, a head's keys and values leave L2, and libtorch's blocked kernel is the one to use.
constexpr std::int64_t mostKeyFloats = 1 << 17;
/// libtorch skips masked blocks of this many keys, and we compute them.
constexpr std::int64_t mostCausalKeys = 512;

struct Arguments {
  const at::Tensor& query;
  const at::Tensor& key;
  const at::Tensor& value;
  at::Tensor mask;
  bool causal;
  std::optional<double> scale;
  bool grouped;
};

bool takesMask(const Arguments& a) {
  const at::Tensor& mask = a.mask;
  if (!mask.defined()) {
    return true;
  }
  const bool readable = isPlain(mask) || (mask.scalar_type() == at::kBool && mask.is_cpu() &&
                                          mask.layout() == at::kStrided && !mask.is_nested());
  return readable && !a.causal && (mask.dim() == 2 || mask.dim() == 4) &&
         at::is_expandable_to(mask.sizes(),
                              {a.query.size(0), a.query.size(1), a.query.size(2), a.key.size(2)});
}

/// The cases that libtorch gives to its flash kernel, whose result has the query's strides.
bool takes(const Arguments& a) {
  for (const at::Tensor* tensor : {&a.query, &a.key, &a.value}) {
    if (!isPlain(*tensor) || tensor->dim() != 4 || tensor->numel() == 0 || tensor->stride(3) != 1) {
      return false;
    }
  }
  const auto q = a.query.sizes();
  const auto k = a.key.sizes();
  return k == a.value.sizes() && q[0] == k[0] && q[3] == k[3] &&
         (a.grouped ? q[1] % k[1] == 0 : q[1] == k[1]) && k[2] * k[3] <= mostKeyFloats &&
         (!a.causal || k[2] <= mostCausalKeys) && takesMask(a);
}

/// Returns a mask's stride along a dimension that it may be broadcast over, counted from the last.
std::int64_t maskStride(const at::Tensor& mask, std::int64_t dim) {
  return -dim <= mask.dim() && mask.size(dim) > 1 ? mask.stride(dim) : 0;
}

kernels::Attention headOf(const Arguments& a, const at::Tensor& output, std::int64_t index) {
  const std::int64_t batch = index / a.query.size(1);
  const std::int64_t head = index % a.query.size(1);
  const std::int64_t keyHead = head / (a.query.size(1) / a.key.size(1));
  const auto offset = [&](const at::Tensor& tensor, std::int64_t which) {
    return batch * tensor.stride(0) + which * tensor.stride(1);
  };
  const std::int64_t depth = a.query.size(3);
  kernels::Attention job{
      .query = floatsOf(a.query) + offset(a.query, head),
      .key = floatsOf(a.key) + offset(a.key, keyHead),
      .value = floatsOf(a.value) + offset(a.value, keyHead),
      .output = static_cast<float*>(output.data_ptr()) + offset(output, head),
      .queryPitch = a.query.stride(2),
      .keyPitch = a.key.stride(2),
      .valuePitch = a.value.stride(2),
      .outputPitch = output.stride(2),
      .keys = a.key.size(2),
      .depth = depth,
      .scale = static_cast<float>(a.scale.value_or(1 / std::sqrt(static_cast<double>(depth)))),
      .addend = nullptr,
      .keep = nullptr,
      .maskPitch = 0,
      .causal = a.causal,
      .safe = true};
  if (a.mask.defined()) {
    const std::int64_t start = batch * maskStride(a.mask, -4) + head * maskStride(a.mask, -3);
    job.maskPitch = maskStride(a.mask, -2);
    if (a.mask.scalar_type() == at::kBool) {
      job.keep = static_cast<const std::uint8_t*>(a.mask.const_data_ptr()) + start;
    } else {
      job.addend = floatsOf(a.mask) + start;
    }
  }
  return job;
}

at::Tensor attend(Arguments a) {
  if (!takes(a)) {
    return at::scaled_dot_product_attention(a.query, a.key, a.value,
                                            a.mask.defined() ? std::optional(a.mask) : std::nullopt,
                                            0, a.causal, a.scale, a.grouped);
  }
  const std::int64_t queries = a.query.size(2);
  const std::int64_t keys = a.key.size(2);
  const std::int64_t depth = a.query.size(3);
  if (a.mask.defined() && keys > 1 && maskStride(a.mask, -1) != 1) {
    at::DimVector sizes(a.mask.sizes());
    sizes.back() = keys;
    a.mask = a.mask.expand(sizes).contiguous();
  }
  at::Tensor output =
      a.query.is_non_overlapping_and_dense()
          ? newTensor(a.query.sizes(), a.query.strides())
          : newTensor(a.query.sizes(), at::infer_dense_strides(a.query.sizes(), a.query.strides()));
  if (output.stride(3) != 1 && depth > 1) {
    output = newTensor(a.query.sizes());
  }

  // Threads divide the queries of all heads, taken one after another.
  const kernels::Kernels& isa = *bestKernels();
  const std::int64_t rows = a.query.size(0) * a.query.size(1) * queries;
  const std::int64_t grain = at::divup(workPerThread, 2 * padded(keys) * (depth + 32));
  at::parallel_for(0, rows, grain, [&](std::int64_t begin, std::int64_t end) {
    const c10::DataPtr scratch = newScratch(isa.attentionScratch(keys, depth));
    for (std::int64_t head = begin / queries; head * queries < end; ++head) {
      const kernels::Range own{std::max<std::int64_t>(begin - head * queries, 0),
                               std::min(end - head * queries, queries)};
      isa.attend(headOf(a, output, head), own, static_cast<float*>(scratch.get()));
    }
  });
  return output;
}

class AttentionStep : public Step {
 public:
  void run(Stack& stack) const override {
    constexpr std::size_t count = 7;
    const c10::IValue* inputs = &stack[stack.size() - count];
    at::Tensor output = attend({.query = inputs[0].toTensor(),
                                .key = inputs[1].toTensor(),
                                .value = inputs[2].toTensor(),
                                .mask = inputs[3].isNone() ? at::Tensor() : inputs[3].toTensor(),
                                .causal = inputs[4].toBool(),
                                .scale = inputs[5].toOptional<double>(),
                                .grouped = inputs[6].toBool()});
    stack.resize(stack.size() - count + 1);
    stack.back() = std::move(output);
  }
};

}  // namespace

std::shared_ptr<Step> makeAttentionStep() { return std::make_shared<AttentionStep>(); }

}  // namespace torchlink::optimizer

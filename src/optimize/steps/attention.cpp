#include "optimize/steps/attention.h"

#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "optimize/steps/bfloat16.h"
#include "optimize/steps/buffers.h"
#include "optimize/steps/product.h"

namespace torchlink::optimizer {
namespace {

/// Each thread packs a head's keys and values. Up to this size, that was measured to pay.
constexpr std::int64_t mostKeyFloats = 1 << 20;
/// Over more keys than this, libtorch's kernel is faster if it can skip masked blocks, or if the
/// queries are too few to repay the packing, as when decoding with a cache.
constexpr std::int64_t manyKeys = 512;
constexpr std::int64_t fewestQueries = 8;
/// With fewer, converting to bfloat16 and back is a large part of the work.
constexpr std::int64_t fewestBfloat16Keys = 256;

struct Arguments {
  const at::Tensor& query;
  const at::Tensor& key;
  const at::Tensor& value;
  at::Tensor mask;
  bool causal;
  std::optional<double> scale;
  bool grouped;
  bool safe = true;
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

bool takes(const Arguments& a) {
  for (const at::Tensor* tensor : {&a.query, &a.key, &a.value}) {
    if (!isPlain(*tensor) || tensor->dim() != 4 || tensor->numel() == 0) {
      return false;
    }
  }
  if (a.query.stride(3) != 1) {
    return false;
  }
  const auto q = a.query.sizes();
  const auto k = a.key.sizes();
  return k == a.value.sizes() && q[0] == k[0] && q[3] == k[3] &&
         (a.grouped ? q[1] % k[1] == 0 : q[1] == k[1]) && k[2] * k[3] <= mostKeyFloats &&
         (k[2] <= manyKeys || (!a.causal && q[2] >= fewestQueries)) && takesMask(a);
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
      .keyStep = a.key.stride(3),
      .valuePitch = a.value.stride(2),
      .valueStep = a.value.stride(3),
      .outputPitch = output.stride(2),
      .keys = a.key.size(2),
      .depth = depth,
      .scale = static_cast<float>(a.scale.value_or(1 / std::sqrt(static_cast<double>(depth)))),
      .addend = nullptr,
      .keep = nullptr,
      .maskPitch = 0,
      .causal = a.causal,
      .safe = a.safe};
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

void attend(Arguments a, const at::Tensor& output) {
  const std::int64_t queries = a.query.size(2);
  const std::int64_t keys = a.key.size(2);
  const std::int64_t depth = a.query.size(3);
  if (a.mask.defined() && keys > 1 && maskStride(a.mask, -1) != 1) {
    at::DimVector sizes(a.mask.sizes());
    sizes.back() = keys;
    a.mask = a.mask.expand(sizes).contiguous();
  }

  // Threads divide the queries of all heads, taken one after another.
  const kernels::Kernels& isa = *bestKernels();
  const std::int64_t rows = a.query.size(0) * a.query.size(1) * queries;
  const std::int64_t grain = std::max(at::divup(workPerThread, 2 * padded(keys) * (depth + 32)),
                                      keys > manyKeys ? fewestQueries : 1);
  parallelWithScratch(
      rows, grain, isa.attentionScratch(keys, depth), [&](kernels::Range part, float* scratch) {
        for (std::int64_t head = part.begin / queries; head * queries < part.end; ++head) {
          const kernels::Range own{std::max<std::int64_t>(part.begin - head * queries, 0),
                                   std::min(part.end - head * queries, queries)};
          isa.attend(headOf(a, output, head), own, scratch);
        }
      });
}

at::Tensor attendWithAten(const Arguments& a) {
  return at::scaled_dot_product_attention(a.query, a.key, a.value,
                                          a.mask.defined() ? std::optional(a.mask) : std::nullopt,
                                          0, a.causal, a.scale, a.grouped);
}

/// The kernel takes what libtorch gives to its flash kernel, whose result has the query's strides.
at::Tensor scaledDotProductAttention(const Arguments& a, Precision precision) {
  if (precision == Precision::Bfloat16 && isPlain(a.query) && isPlain(a.key) && isPlain(a.value) &&
      a.key.dim() == 4 && a.key.size(2) >= fewestBfloat16Keys) {
    return attendWithAten({narrowed(a.query), narrowed(a.key), narrowed(a.value), a.mask, a.causal,
                           a.scale, a.grouped})
        .to(at::kFloat);
  }
  if (takes(a) && a.key.stride(3) == 1 && a.value.stride(3) == 1) {
    const auto sizes = a.query.sizes();
    at::Tensor output = a.query.is_non_overlapping_and_dense()
                            ? newTensor(sizes, a.query.strides())
                            : newTensor(sizes, at::infer_dense_strides(sizes, a.query.strides()));
    if (output.stride(3) == 1) {
      attend(a, output);
      return output;
    }
  }
  return attendWithAten(a);
}

class AttentionStep : public Step {
 public:
  explicit AttentionStep(Precision precision) : precision_(precision) {}

  void run(Stack& stack) const override {
    constexpr std::size_t count = 7;
    const c10::IValue* inputs = &stack[stack.size() - count];
    replaceInputs(
        stack, count,
        scaledDotProductAttention({.query = inputs[0].toTensor(),
                                   .key = inputs[1].toTensor(),
                                   .value = inputs[2].toTensor(),
                                   .mask = inputs[3].isNone() ? at::Tensor() : inputs[3].toTensor(),
                                   .causal = inputs[4].toBool(),
                                   .scale = inputs[5].toOptional<double>(),
                                   .grouped = inputs[6].toBool()},
                                  precision_));
  }

 private:
  Precision precision_;
};

class WrittenAttentionStep : public Step {
 public:
  explicit WrittenAttentionStep(WrittenAttention form) : form_(std::move(form)) {}

  void run(Stack& stack) const override {
    const std::size_t count = 3 + form_.masks.size() + (form_.expands ? 1 : 0);
    const std::span<const c10::IValue> inputs = std::span(stack).last(count);
    at::Tensor output = withKernel(inputs);
    replaceInputs(stack, count, output.defined() ? std::move(output) : withAten(inputs));
  }

 private:
  at::Tensor withKernel(std::span<const c10::IValue> inputs) const {
    const at::Tensor& query = inputs[0].toTensor();
    if (query.dim() != 4 || inputs[1].toTensor().dim() != 4) {
      return {};
    }
    const at::Tensor key = inputs[1].toTensor().mT();
    const at::DimVector scores{query.size(0), query.size(1), query.size(2), key.size(2)};
    at::Tensor mask;
    for (const c10::IValue& input : inputs.subspan(3, form_.masks.size())) {
      const at::Tensor& addend = input.toTensor();
      if (!isPlain(addend) || !at::is_expandable_to(addend.sizes(), scores)) {
        return {};
      }
      mask = mask.defined() ? mask + addend : addend;
    }
    const Arguments a{.query = query,
                      .key = key,
                      .value = inputs[2].toTensor(),
                      .mask = mask.defined() && mask.dim() < 4 ? mask.expand(scores) : mask,
                      .causal = false,
                      .scale = form_.scale.value_or(1),
                      .grouped = false,
                      .safe = form_.safe};
    if (!takes(a) || (form_.expands && inputs.back().toDimVector() != scores)) {
      return {};
    }
    at::Tensor output = newTensor(query.sizes());
    attend(a, output);
    return output;
  }

  at::Tensor withAten(std::span<const c10::IValue> inputs) const {
    at::Tensor scores = inputs[0].toTensor().matmul(inputs[1].toTensor());
    scores = form_.scale ? scores * *form_.scale : scores;
    for (std::size_t i = 0; i < form_.masks.size(); ++i) {
      const at::Tensor& mask = inputs[3 + i].toTensor();
      scores = form_.masks[i] ? scores.add_(mask) : scores + mask;
    }
    scores = form_.safe ? at::_safe_softmax(scores, -1) : scores.softmax(-1);
    scores = form_.expands ? scores.expand(inputs.back().toDimVector()) : scores;
    return scores.matmul(inputs[2].toTensor());
  }

  WrittenAttention form_;
};

}  // namespace

std::shared_ptr<Step> makeAttentionStep(Precision precision) {
  return std::make_shared<AttentionStep>(precision);
}

std::shared_ptr<Step> makeAttentionStep(const WrittenAttention& form) {
  return std::make_shared<WrittenAttentionStep>(form);
}

}  // namespace torchlink::optimizer

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>

#include "optimize/passes.h"
#include "optimize/steps/buffers.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

class LayerNormStep : public Step {
 public:
  LayerNormStep(std::int64_t columns, at::Tensor weight, at::Tensor bias, double epsilon)
      : columns_(columns), weight_(std::move(weight)), bias_(std::move(bias)), epsilon_(epsilon) {}

  void run(Stack& stack) const override { stack.back() = normalize(stack.back().toTensor()); }

  bool isRowWise() const override { return true; }

 private:
  at::Tensor normalize(const at::Tensor& given) const {
    if (!isPlain(given) || given.dim() == 0 || given.size(-1) != columns_) {
      return at::layer_norm(given, columns_, weight_, bias_, epsilon_);
    }
    const auto input = given.expect_contiguous();
    at::Tensor output = newTensor(input->sizes());
    const kernels::Normalization job{.input = floatsOf(*input),
                                     .weight = floatsOf(weight_),
                                     .bias = floatsOf(bias_),
                                     .output = output.mutable_data_ptr<float>(),
                                     .columns = columns_,
                                     .epsilon = static_cast<float>(epsilon_)};
    at::parallel_for(
        0, input->numel() / columns_, at::divup(1 << 14, columns_),
        [&](std::int64_t begin, std::int64_t end) { bestKernels()->normalize(job, {begin, end}); });
    return output;
  }

  std::int64_t columns_;
  at::Tensor weight_;
  at::Tensor bias_;
  double epsilon_;
};

void replace(Rewriter& rewriter, Node* node) {
  const auto shape = rewriter.integers(node->input(1));
  const auto epsilon = rewriter.number(node->input(4));
  if (shape.size() != 1 || shape[0] <= 0 || !epsilon ||
      std::ranges::any_of(node->outputs().slice(1), &Value::hasUses)) {
    return;
  }
  at::Tensor affine[2];
  for (std::size_t i = 0; i < 2; ++i) {
    if (!isNone(node->input(2 + i))) {
      const at::Tensor tensor = rewriter.weight(node->input(2 + i), 1);
      if (!tensor.defined() || tensor.size(0) != shape[0]) {
        return;
      }
      affine[i] = tensor.contiguous();
    }
  }
  auto step = std::make_shared<LayerNormStep>(shape[0], affine[0], affine[1], *epsilon);
  rewriter.replace(node,
                   insertStep("layer_norm", std::move(step), {node->input(0)}, node)->output());
}

}  // namespace

void replaceLayerNorms(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    if (calls(node, aten::layer_norm) || calls(node, aten::native_layer_norm)) {
      replace(rewriter, node);
    }
  });
}

}  // namespace torchlink::optimizer

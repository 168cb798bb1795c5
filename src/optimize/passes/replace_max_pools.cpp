#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "optimize/passes.h"
#include "optimize/steps/buffers.h"
#include "optimize/steps/images.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

class MaxPoolStep : public Step {
 public:
  explicit MaxPoolStep(const Sliding& sliding) : sliding_(sliding) {}

  void run(Stack& stack) const override { stack.back() = pool(stack.back().toTensor()); }

 private:
  at::Tensor pool(const at::Tensor& input) const {
    constexpr auto format = at::MemoryFormat::ChannelsLast;
    const bool readable = isPlain(input) && input.dim() == 4 && input.numel() > 0 &&
                          input.is_contiguous(format) && !input.is_contiguous();
    const kernels::Window window = readable ? sliding_.over(input) : kernels::Window{};
    if (window.y.output == 0 || window.x.output == 0) {
      return at::max_pool2d(input, sliding_.taps, sliding_.stride, sliding_.padding);
    }
    at::Tensor output =
        newTensor({input.size(0), input.size(1), window.y.output, window.x.output}, format);
    const kernels::Pooling job{floatsOf(input), output.mutable_data_ptr<float>(), input.size(1),
                               window};
    at::parallel_for(0, input.size(0) * window.y.output,
                     at::divup(1 << 14, window.x.output * job.channels),
                     [&](std::int64_t begin, std::int64_t end) {
                       bestKernels()->poolMaxima(job, {begin, end});
                     });
    return output;
  }

  Sliding sliding_;
};

std::optional<Sliding> slidingOf(Rewriter& rewriter, Node* node) {
  const auto taps = pairOf(rewriter.integers(node->input(1)), 1);
  const auto strides = rewriter.integers(node->input(2));
  const auto stride = strides.empty() && rewriter.known(node->input(2)) ? taps : pairOf(strides, 1);
  const auto padding = pairOf(rewriter.integers(node->input(3)), 0);
  constexpr Pair dense{1, 1};
  if (!taps || !stride || !padding || pairOf(rewriter.integers(node->input(4)), 1) != dense ||
      rewriter.known(node->input(5)) != false || 2 * (*padding)[0] > (*taps)[0] ||
      2 * (*padding)[1] > (*taps)[1]) {
    return std::nullopt;
  }
  return Sliding{*taps, *stride, *padding, dense};
}

}  // namespace

void replaceMaxPools(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    if (!calls(node, aten::max_pool2d) &&
        !(calls(node, aten::max_pool2d_with_indices) && !node->output(1)->hasUses())) {
      return;
    }
    if (const auto sliding = slidingOf(rewriter, node)) {
      auto step = std::make_shared<MaxPoolStep>(*sliding);
      rewriter.replace(node,
                       insertStep("max_pool", std::move(step), {node->input(0)}, node)->output());
    }
  });
}

}  // namespace torchlink::optimizer

// A squeeze-and-excitation block multiplies a network's largest images by a gate for each channel.
// libtorch would fault fresh memory in for each such result.

#include <ATen/ATen.h>

#include <algorithm>

#include "optimize/passes.h"
#include "optimize/steps/buffers.h"
#include "optimize/steps/convolution.h"

namespace torchlink::optimizer {
namespace {

class GateStep : public Step {
 public:
  void run(Stack& stack) const override {
    const at::Tensor& first = stack[stack.size() - 2].toTensor();
    const at::Tensor& second = stack.back().toTensor();
    const at::Tensor& images = first.numel() > second.numel() ? first : second;
    const at::Tensor& gates = first.numel() > second.numel() ? second : first;
    constexpr auto format = at::MemoryFormat::ChannelsLast;
    if (!isPlain(images) || !isPlain(gates) || !images.is_contiguous(format) ||
        gates.sizes() != at::IntArrayRef{images.size(0), images.size(1), 1, 1}) {
      replaceInputs(stack, 2, first * second);
      return;
    }
    at::Tensor output = newTensor(images.sizes(), format);
    replaceInputs(stack, 2, at::mul_out(output, first, second));
  }
};

}  // namespace

void replaceGates(Rewriter& rewriter) {
  const auto isConvolved = [](const Value* value) {
    return stepAs<ConvolutionStep>(value->node()) != nullptr;
  };
  rewriter.forEachNode([&](Node* node) {
    if (calls(node, aten::mul) && std::ranges::all_of(node->inputs(), isConvolved)) {
      auto step = std::make_shared<GateStep>();
      rewriter.replace(node, insertStep("gate", std::move(step), node->inputs(), node)->output());
    }
  });
}

}  // namespace torchlink::optimizer

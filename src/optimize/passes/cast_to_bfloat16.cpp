#include <algorithm>
#include <span>

#include "optimize/passes.h"
#include "optimize/steps/bfloat16.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

/// Runs an operator with its float32 inputs in bfloat16, and gives float32 back.
class CastStep : public Step {
 public:
  explicit CastStep(const Node* node)
      : operation_(node->getOperation()), inputs_(node->inputs().size()) {}

  void run(Stack& stack) const override {
    bool wasFloat32 = false;
    for (c10::IValue& input : std::span(stack).last(inputs_)) {
      if (input.isTensor() && input.toTensor().defined()) {
        wasFloat32 |= input.toTensor().scalar_type() == at::kFloat;
        input = narrowed(input.toTensor());
      }
    }
    operation_(stack);
    if (wasFloat32) {
      stack.back() = stack.back().toTensor().to(at::kFloat);
    }
  }

 private:
  mutable torch::jit::Operation operation_;  // Its call operator is not const, but changes nothing.
  std::size_t inputs_;
};

/// Returns the name of the step for a node, or null if it should stay in float32.
const char* castNameOf(Rewriter& rewriter, const Node* node) {
  const auto isWeight = [&](const Value* input) {
    const auto constant = rewriter.known(input);
    return constant && constant->isTensor() && constant->toTensor().dim() > 1 &&
           constant->toTensor().scalar_type() == at::kFloat;
  };
  const auto callsAny = [&](std::initializer_list<c10::Symbol> names) {
    return std::ranges::any_of(names, [&](c10::Symbol name) { return calls(node, name); }) &&
           isWeight(node->input(node->kind() == aten::addmm ? 2 : 1));
  };
  if (calls(node, aten::scaled_dot_product_attention) &&
      rewriter.number(node->namedInput("dropout_p")) == 0) {
    return "attention";
  }
  if (callsAny({aten::linear, aten::matmul, aten::mm, aten::addmm})) {
    return "linear";
  }
  return callsAny({aten::conv1d, aten::conv2d, aten::conv3d, aten::convolution, aten::_convolution})
             ? "convolution"
             : nullptr;
}

}  // namespace

void castToBfloat16(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    const char* name = castNameOf(rewriter, node);
    if (name == nullptr) {
      return;
    }
    Node* step = insertStep(name, std::make_shared<CastStep>(node), node->inputs(), node, 1,
                            Precision::Bfloat16);
    rewriter.replace(node, step->output());
    // A weight is converted once. The layer's input is not, as its dtype decides the result's.
    if (const std::size_t index = node->kind() == aten::addmm ? 2 : 1;
        node->kind() != aten::scaled_dot_product_attention) {
      const at::Tensor weight =
          torch::jit::toIValue(step->input(index)).value_or(at::Tensor()).toTensor();
      rewriter.setInput(step, index, rewriter.constant(narrowed(weight), step));
    }
  });
}

}  // namespace torchlink::optimizer

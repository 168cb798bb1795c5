#include "optimize/passes.h"
#include "optimize/steps/linear.h"

namespace torchlink::optimizer {
namespace {

struct Match {
  Value* input;
  /// Outputs by inputs, as nn.Linear has it.
  at::Tensor weight;
  Value* bias = nullptr;
  bool matricesOnly = false;
};

std::optional<Match> match(Rewriter& rewriter, Node* node) {
  const auto transposed = [&](std::size_t index) {
    const at::Tensor weight = rewriter.weight(node->input(index), 2);
    return weight.defined() ? weight.t() : weight;
  };
  if (calls(node, aten::linear)) {
    return Match{node->input(0), rewriter.weight(node->input(1), 2), node->input(2)};
  }
  if (calls(node, aten::matmul) || (calls(node, aten::mm) && node->inputs().size() == 2)) {
    return Match{node->input(0), transposed(1), nullptr, node->kind() == aten::mm};
  }
  if (calls(node, aten::addmm) && node->inputs().size() == 5 &&
      rewriter.number(node->input(3)) == 1 && rewriter.number(node->input(4)) == 1) {
    return Match{node->input(1), transposed(2), node->input(0), true};
  }
  return std::nullopt;
}

void pack(Rewriter& rewriter, Node* node, WeightMemory& memory) {
  const auto found = match(rewriter, node);
  if (!found || !found->weight.defined() || !PackedWeights::isCompact(found->weight)) {
    return;
  }
  at::Tensor bias;
  if (found->bias != nullptr && !isNone(found->bias)) {
    bias = rewriter.weight(found->bias, 1);
    if (!bias.defined() || bias.size(0) != found->weight.size(0)) {
      return;
    }
  }
  Layer layer{.weights = PackedWeights::shared(found->weight, memory, rewriter.precision()),
              .bias = bias.defined() ? bias.contiguous() : bias,
              .matricesOnly = found->matricesOnly};
  const Precision precision = layer.weights->precision();
  Node* step = insertStep("linear", std::make_shared<LinearStep>(std::move(layer)), {found->input},
                          node, 1, precision);
  rewriter.replace(node, step->output());
}

}  // namespace

void packLinears(Rewriter& rewriter) {
  WeightMemory memory;
  rewriter.forEachNode([&](Node* node) { pack(rewriter, node, memory); });
}

}  // namespace torchlink::optimizer

#include <ATen/ATen.h>

#include <algorithm>
#include <span>

#include "optimize/passes.h"
#include "optimize/steps/buffers.h"
#include "optimize/steps/lstm.h"

namespace torchlink::optimizer {
namespace {

/// Returns a list's tensors, if all are constants that our kernels can read; otherwise none.
std::vector<at::Tensor> weightsIn(Rewriter& rewriter, const Value* list) {
  std::vector<at::Tensor> tensors;
  if (const auto constant = rewriter.known(list); constant && constant->isTensorList()) {
    tensors = constant->toTensorVector();
  } else if (list->node()->kind() == prim::ListConstruct && rewriter.isStable(list)) {
    for (const Value* item : list->node()->inputs()) {
      tensors.push_back(rewriter.known(item).value_or(at::Tensor()).toTensor());
    }
  }
  const auto isWeight = [](const at::Tensor& each) { return isPlain(each) && each.numel() > 0; };
  return std::ranges::all_of(tensors, isWeight) ? tensors : std::vector<at::Tensor>();
}

/// Each direction has `each` tensors: two matrices, and perhaps two biases.
bool areLstmWeights(std::span<const at::Tensor> weights, std::size_t each, std::int64_t ways) {
  if (weights[0].dim() != 2 || weights[1].dim() != 2) {
    return false;
  }
  const std::int64_t cells = weights[1].size(1);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const std::int64_t features = i < each * ways ? weights[0].size(1) : ways * cells;
    at::DimVector sizes{4 * cells, i % each == 0 ? features : cells};
    sizes.resize(i % each < 2 ? 2 : 1);
    if (weights[i].sizes() != sizes) {
      return false;
    }
  }
  return true;
}

void replaceLstm(Rewriter& rewriter, Node* node, WeightMemory& memory) {
  const auto flag = [&](const char* name) {
    const auto value = rewriter.known(node->namedInput(name));
    return value ? std::optional(value->toBool()) : std::nullopt;
  };
  const auto hasBiases = flag("has_biases");
  const auto bidirectional = flag("bidirectional");
  const auto batchFirst = flag("batch_first");
  if (!hasBiases || !bidirectional || !batchFirst || flag("train") != false) {
    return;
  }
  const std::vector<at::Tensor> weights = weightsIn(rewriter, node->input(2));
  const std::size_t each = *hasBiases ? 4 : 2;
  const std::int64_t ways = *bidirectional ? 2 : 1;
  const double layers = rewriter.number(node->namedInput("num_layers")).value_or(0);
  if (weights.empty() ||
      static_cast<double>(weights.size()) != layers * static_cast<double>(each * ways) ||
      !areLstmWeights(weights, each, ways)) {
    return;
  }
  const auto pack = [&](std::size_t i) {
    return std::make_shared<const PackedWeights>(weights[i], memory);
  };
  std::vector<LstmStep::Direction> directions;
  for (std::size_t i = 0; i < weights.size(); i += each) {
    const at::Tensor bias = *hasBiases ? (weights[i + 2] + weights[i + 3]).contiguous()
                                       : at::zeros(weights[i].size(0), at::kFloat);
    directions.push_back(
        {{.weights = pack(i), .bias = bias}, {.weights = pack(i + 1), .bias = {}}});
  }
  Node* step = insertStep(
      "lstm", std::make_shared<LstmStep>(std::move(directions), *bidirectional, *batchFirst),
      {node->input(0), node->input(1)}, node, 3);
  for (std::size_t i = 1; i < 3; ++i) {
    node->output(i)->replaceAllUsesWith(step->output(i));
  }
  rewriter.replace(node, step->output(0));
}

}  // namespace

void replaceLstms(Rewriter& rewriter) {
  WeightMemory memory;
  rewriter.forEachNode([&](Node* node) {
    // The other overload takes a packed sequence.
    if (calls(node, aten::lstm) && node->hasNamedInput("batch_first")) {
      replaceLstm(rewriter, node, memory);
    }
  });
}

}  // namespace torchlink::optimizer

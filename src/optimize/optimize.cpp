#include "optimize/optimize.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "core/nodes.h"
#include "optimize/passes.h"
#include "optimize/steps/bfloat16.h"
#include "optimize/steps/step.h"

namespace torchlink {
namespace {

using namespace optimizer;

/// Under autocast, what an operator computes depends on where it stands.
bool switchesAutocast(Block* block) {
  return std::any_of(block->nodes().begin(), block->nodes().end(), [](Node* node) {
    const std::string_view name = node->kind().toUnqualString();
    return node->kind() == prim::Enter || name.find("autocast") != std::string_view::npos ||
           std::ranges::any_of(node->blocks(), switchesAutocast);
  });
}

bool hasLayersIn(Precision precision, Graph& graph) {
  return anyNode(*graph.block(), [&](const Node& node) {
    return isStep(&node) &&
           std::string_view(node.kind().toUnqualString()).ends_with(nameOf(precision));
  });
}

}  // namespace

bool gainsBy(Target target) {
  if (target.precision == Precision::Int8) {
    return target.isCpu && bestKernels() != nullptr && bestKernels()->quantizeInputs != nullptr;
  }
  return target.precision == Precision::Bfloat16 && (!target.isCpu || usesBfloat16());
}

bool optimize(const std::shared_ptr<torch::jit::Graph>& graph, Target target) {
  const auto run = [&](std::initializer_list<void (*)(Rewriter&)> passes) {
    for (const auto pass : passes) {
      Rewriter rewriter(*graph, target.precision);
      pass(rewriter);
    }
  };
  if (switchesAutocast(graph->block()) ||
      (!target.isCpu && target.precision == Precision::Float32)) {
    return false;
  }
  run({removeDeadCode, shareValues, foldConstants, removeIdentities, shareValues, restoreMatmuls});
  if (!target.isCpu) {
    run({castToBfloat16});
  } else if (bestKernels() != nullptr) {
    run({packConvolutions, packLinears, tieEmbeddings, fuseEpilogues, chainLinears, groupLinears,
         fuseAttention, replaceAttention, replaceLayerNorms, replaceLstms, replaceMaxPools,
         replaceGates, skipUnusedRows, mergeViews});
  }
  return hasLayersIn(target.precision, *graph);
}

}  // namespace torchlink

#include "optimize/optimize.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "optimize/passes.h"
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

void run(Graph& graph, std::initializer_list<void (*)(Rewriter&)> passes) {
  for (const auto pass : passes) {
    Rewriter rewriter(graph);
    pass(rewriter);
  }
}

}  // namespace

void optimize(const std::shared_ptr<torch::jit::Graph>& graph) {
  if (switchesAutocast(graph->block())) {
    return;
  }
  run(*graph,
      {removeDeadCode, shareValues, foldConstants, removeIdentities, shareValues, restoreMatmuls});
  if (bestKernels() != nullptr) {
    run(*graph, {packConvolutions, packLinears, tieEmbeddings, fuseEpilogues, chainLinears,
                 groupLinears, fuseAttention, replaceAttention, replaceLayerNorms, replaceMaxPools,
                 skipUnusedRows, mergeViews});
  }
}

}  // namespace torchlink

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "optimize/passes.h"

namespace torchlink::optimizer {
namespace {

bool isIdleDropout(Rewriter& rewriter, const Node* node) {
  const std::string_view name = node->kind().toUnqualString();
  if (!node->kind().is_aten() || !(name.ends_with("dropout") || name.ends_with("dropout_")) ||
      node->inputs().size() != 3 || node->outputs().size() != 1) {
    return false;
  }
  const double probability = rewriter.number(node->input(1)).value_or(-1);
  return probability >= 0 && probability <= 1 && rewriter.known(node->input(2)) == false;
}

/// Decomposing turns dropout into a clone. A new tensor, or a view of all of it, is dense, so its
/// clone would have the same strides.
bool isIdleClone(Rewriter& rewriter, const Node* node) {
  if (!calls(node, aten::clone) || !isNone(node->input(1))) {
    return false;
  }
  const Value* input = node->input(0);
  const Value* base = calls(input->node(), aten::view) ? input->node()->input(0) : input;
  return rewriter.isFresh(base->node()) && rewriter.isStable(input) &&
         rewriter.isShareable(node->output()) && !rewriter.escapes(node->output());
}

}  // namespace

void removeIdentities(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    if (isIdleDropout(rewriter, node) || isIdleClone(rewriter, node)) {
      rewriter.replace(node, node->input(0));
    }
  });
}

}  // namespace torchlink::optimizer

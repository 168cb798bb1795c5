#include <torch/csrc/jit/passes/constant_propagation.h>

#include <algorithm>

#include "optimize/passes.h"

namespace torchlink::optimizer {
namespace {

/// A folded tensor may be this large, or as large as the inputs that go away with its node.
constexpr std::size_t smallBytes = 1 << 20;

bool isWorthKeeping(Rewriter& rewriter, const Node* node, const at::Tensor& result) {
  if (!result.defined() || !result.has_storage()) {
    return false;
  }
  std::size_t allowed = smallBytes;
  for (const Value* input : node->inputs()) {
    const auto constant = rewriter.known(input);
    if (constant && constant->isTensor() && constant->toTensor().has_storage()) {
      const at::Tensor& tensor = constant->toTensor();
      if (tensor.is_alias_of(result)) {
        return true;
      }
      allowed += input->uses().size() == 1 ? tensor.storage().nbytes() : 0;
    }
  }
  return result.storage().nbytes() <= allowed;
}

/// Returns whether the graph says that a node makes a large tensor from numbers alone.
bool createsMuch(const Node* node) {
  const auto* type = node->output()->type()->castRaw<c10::TensorType>();
  return type != nullptr && type->numel().value_or(0) > smallBytes &&
         std::ranges::none_of(node->inputs(), [](const Value* input) {
           return isTensor(input) || *input->type() == *c10::ListType::ofTensors();
         });
}

bool canFold(Rewriter& rewriter, const Node* node) {
  // An expansion stays, so that restoreMatmuls can see a weight through it.
  return node->kind() != prim::Constant && node->kind() != aten::expand &&
         node->outputs().size() == 1 &&
         (!node->inputs().empty() || node->kind() == prim::ListConstruct) &&
         std::ranges::all_of(node->inputs(),
                             [](const Value* v) { return v->node()->kind() == prim::Constant; }) &&
         rewriter.isPure(node) && rewriter.readsStable(node) &&
         rewriter.isShareable(node->output()) && !rewriter.escapes(node->output());
}

}  // namespace

void foldConstants(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    if (!canFold(rewriter, node) || createsMuch(node)) {
      return;
    }
    // An operator that throws gives nothing here, and throws again when the graph runs.
    const auto results = torch::jit::runNodeIfInputsAreConstant(node, true);
    if (!results || (results->front().isTensor() &&
                     !isWorthKeeping(rewriter, node, results->front().toTensor()))) {
      return;
    }
    const torch::jit::WithInsertPoint point(node);
    const auto constant = torch::jit::tryInsertConstant(rewriter.graph(), results->front());
    if (!constant) {
      return;
    }
    // Nodes choose their overload by their inputs' types, which therefore must not change.
    const c10::Type& type = *node->output()->type();
    if (isTensor(node->output()) ? isTensor(*constant) : *(*constant)->type() == type) {
      rewriter.replace(node, *constant);
    } else {
      rewriter.remove((*constant)->node());
    }
  });
}

}  // namespace torchlink::optimizer

#include <torch/csrc/jit/ir/node_hashing.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <vector>

#include "optimize/passes.h"

namespace torchlink::optimizer {
namespace {

/// libtorch compares tensors by value, which is slow, and takes -0.0 for 0.0.
bool isComparable(const Node* constant) {
  const c10::Type& type = *constant->output()->type();
  switch (type.kind()) {
    using enum c10::TypeKind;
    case IntType:
    case BoolType:
    case NoneType:
    case DeviceObjType:
      return true;
    case FloatType:
      return constant->f(c10::attr::value) != 0 || !std::signbit(constant->f(c10::attr::value));
    default:
      return type == *c10::ListType::ofInts();
  }
}

class Sharer {
 public:
  explicit Sharer(Rewriter& rewriter) : rewriter_(rewriter) {}

  void share(Block* block) {
    std::vector<Node*> added;
    for (Node* node : block->nodes()) {
      for (Block* inner : node->blocks()) {
        share(inner);
      }
      if (!isCandidate(node)) {
        continue;
      }
      const auto [earlier, isNew] = seen_.insert(node);
      if (isNew) {
        added.push_back(node);
      } else if (!rewriter_.escapes(node->output()) || !rewriter_.escapes((*earlier)->output())) {
        // Two results that the caller gets must not come to share memory.
        rewriter_.replace(node, (*earlier)->output());
      }
    }
    // What a block computed is out of reach after it.
    for (Node* node : added) {
      seen_.erase(node);
    }
  }

 private:
  bool isCandidate(const Node* node) {
    return node->outputs().size() == 1 && node->hasUses() &&
           (node->kind() == prim::Constant ? isComparable(node) : !node->hasAttributes()) &&
           rewriter_.isPure(node) && rewriter_.readsStable(node) &&
           rewriter_.isShareable(node->output());
  }

  Rewriter& rewriter_;
  std::unordered_set<Node*, torch::jit::HashNode, torch::jit::EqualNode> seen_;
};

}  // namespace

void shareValues(Rewriter& rewriter) { Sharer(rewriter).share(rewriter.graph().block()); }

}  // namespace torchlink::optimizer

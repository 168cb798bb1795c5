#include "optimize/passes.h"

namespace torchlink::optimizer {

void removeDeadCode(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    if (!node->hasUses() && rewriter.isPure(node)) {
      rewriter.remove(node);
    }
  });
}

}  // namespace torchlink::optimizer

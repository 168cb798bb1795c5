#include "optimize/passes.h"
#include "optimize/steps/linear.h"

namespace torchlink::optimizer {

void chainLinears(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    auto* second = stepAs<LinearStep>(node);
    if (second == nullptr) {
      return;
    }
    Node* producer = node->input(0)->node();
    const auto* first = stepAs<LinearStep>(producer);
    if (first != nullptr && soleUser(producer->output()) == node &&
        rewriter.readsStable(producer) && second->prepend(*first)) {
      rewriter.setInput(node, 0, producer->input(0));
    }
  });
}

}  // namespace torchlink::optimizer

#include "load/script/forks.h"

#include <torch/csrc/jit/ir/ir.h>

#include <algorithm>
#include <vector>

#include "core/nodes.h"
#include "core/side_effects.h"
#include "load/model.h"

namespace torchlink {
namespace {

namespace jit = torch::jit;

c10::Symbol completedFutureKind() {
  static const c10::Symbol kind =
      registerSideEffect("torchlink::completed_future(t value) -> Future(t)", [](Stack& stack) {
        const auto future = c10::make_intrusive<c10::ivalue::Future>(stack.back().type());
        future->markCompleted(std::move(stack.back()));
        stack.back() = future;
      });
  return kind;
}

void inlineFork(jit::Node& fork) {
  jit::Graph& graph = *fork.owningGraph();
  const jit::WithInsertPoint before(&fork);
  jit::Value* result = jit::insertGraph(graph, *fork.g(c10::attr::Subgraph), fork.inputs()).at(0);
  jit::Value* future = fork.output();
  // The optimizer cannot see through a future, so there is none where a wait takes it directly.
  for (const jit::Use& use : jit::use_list(future->uses())) {
    if (use.user->kind() == c10::aten::wait) {
      use.user->output()->replaceAllUsesWith(result);
      use.user->destroy();
    }
  }
  if (future->hasUses()) {
    jit::Node* completed = graph.insertNode(graph.create(completedFutureKind(), {result}));
    future->replaceAllUsesWith(completed->output()->setType(future->type()));
  }
  fork.destroy();
}

}  // namespace

bool inlineForks(jit::Graph& graph) {
  std::vector<jit::Node*> forks;
  forEachNode(*graph.block(), [&](jit::Node& node) {
    if (node.kind() == c10::prim::fork) {
      forks.push_back(&node);
    }
  });
  // From the last, so that a fork inside another is gone before that one is copied.
  std::for_each(forks.rbegin(), forks.rend(), [](jit::Node* fork) { inlineFork(*fork); });
  return !forks.empty();
}

}  // namespace torchlink

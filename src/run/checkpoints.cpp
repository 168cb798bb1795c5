#include "run/checkpoints.h"

#include <algorithm>
#include <utility>

#include "core/nodes.h"
#include "core/side_effects.h"

namespace torchlink {
namespace {

namespace jit = torch::jit;

thread_local Watcher* current = nullptr;

c10::Symbol checkpointKind() {
  static const c10::Symbol kind =
      registerSideEffect("torchlink::checkpoint(int symbol) -> ()", [](Stack& stack) {
        checkpoint(c10::Symbol(static_cast<c10::unique_t>(jit::pop(stack).toInt())));
      });
  return kind;
}

bool holdsTensors(const jit::Value* value) {
  const auto isTensor = [](const c10::TypePtr& type) {
    return type->kind() == c10::TypeKind::TensorType;
  };
  return isTensor(value->type()) || (value->type()->kind() == c10::TypeKind::ListType &&
                                     isTensor(value->type()->containedType(0)));
}

}  // namespace

void addCheckpoints(jit::Graph& graph) {
  const auto insert = [&](jit::Node* before, c10::Symbol name) {
    const jit::WithInsertPoint here(before);
    jit::Value* symbol = graph.insertConstant(std::int64_t{name});
    graph.insertNode(graph.create(checkpointKind(), {symbol}, 0));
  };
  forEachNode(*graph.block(), [&](jit::Node& node) {
    if (node.kind() == c10::prim::Loop) {
      insert(node.blocks().front()->return_node(), node.kind());
    } else if (node.kind() == c10::prim::CallMethod ||
               (!node.kind().is_prim() && std::ranges::any_of(node.outputs(), holdsTensors))) {
      insert(&node, node.kind());
    }
  });
}

Watching::Watching(Watcher* watcher) : outer_(std::exchange(current, watcher)) {}

Watching::~Watching() { current = outer_; }

void checkpoint(OperatorName name) {
  if (current != nullptr) {
    current->reach(name);
  }
}

}  // namespace torchlink

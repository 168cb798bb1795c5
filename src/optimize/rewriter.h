#pragma once

// What every pass works with: a walk over a graph that survives edits, and readers of constants.

#include <c10/util/FunctionRef.h>

#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "optimize/aliases.h"
#include "torchlink/precision.h"

namespace torchlink::optimizer {

namespace aten = c10::aten;
namespace prim = c10::prim;

class Rewriter : public Aliases {
 public:
  Rewriter(Graph& graph, Precision precision)
      : Aliases(graph), graph_(graph), precision_(precision) {}
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  ~Rewriter();

  Graph& graph() const { return graph_; }

  /// Returns the precision for the layers that gain by it.
  Precision precision() const { return precision_; }

  /// Visits, in order, each node that was in the graph at the start and has not been removed since.
  void forEachNode(c10::function_ref<void(Node*)> visit);

  /// Takes out a node whose outputs are unused, and then whatever only it needed. A weight is freed
  /// at once; the nodes themselves stay valid until the pass ends.
  void remove(Node* node);

  /// Has the users of a node's first output use another value, and removes the node.
  void replace(Node* node, Value* value);

  /// Changes one input of a node, and removes what only that input needed.
  void setInput(Node* node, std::size_t index, Value* value);

  /// Inserts a constant before a node.
  Value* constant(const c10::IValue& value, Node* before);

  /// Inserts a call of an operator before a node. Omitted arguments take their defaults.
  Value* call(c10::Symbol name, at::ArrayRef<torch::jit::NamedValue> arguments, Node* before);

  /// Returns a constant that nothing writes to; nothing for any other value.
  std::optional<c10::IValue> known(const Value* value);

  /// Returns a known, non-empty float32 tensor of this rank; otherwise an undefined one.
  at::Tensor weight(const Value* value, std::int64_t rank);

  /// Returns a known number, which may be written as a tensor of rank 0.
  std::optional<double> number(const Value* value);

  /// Returns a known list of integers; otherwise an empty one.
  std::vector<std::int64_t> integers(const Value* value);

  /// Returns whether all of a node's inputs are stable, so that it may move.
  bool readsStable(const Node* node);

 private:
  bool isDispensable(const Node* node);

  Graph& graph_;
  Precision precision_;
  std::unordered_set<Node*> removed_;
};

/// Returns whether a node calls an operator, and not its overload with `out=`. A null node does
/// not.
bool calls(const Node* node, c10::Symbol name);

bool isTensor(const Value* value);
bool isNone(const Value* value);

/// Returns the operand of a binary operator that is not `value`.
inline Value* otherOperand(Node* node, const Value* value) {
  return node->input(node->input(0) == value ? 1 : 0);
}

}  // namespace torchlink::optimizer

#pragma once

// Which values may share memory, and whether anything writes to it. Values that might alias are
// merged into one class, which takes linear time. libtorch's AliasDb takes more, and gives up on
// any tensor that enters a list.

#include <torch/csrc/jit/ir/ir.h>

#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace torchlink::optimizer {

using torch::jit::Block;
using torch::jit::Graph;
using torch::jit::Node;
using torch::jit::Value;

/// Returns whether a node reads nothing of its first input but the shape.
bool isShapeQuery(const Node* node);

/// Returns the node that makes the only use of a value, if it is in the same block; else null.
Node* soleUser(const Value* value);

/// Returns the same, not counting shape queries.
Node* soleReader(const Value* value);

class Aliases {
 public:
  explicit Aliases(Graph& graph);

  /// Returns whether a value holds the same data for as long as anything can read it.
  bool isStable(const Value* value) { return !classOf(value).written; }

  /// Returns whether a value may share memory with the graph's inputs or outputs.
  bool escapes(const Value* value) { return classOf(value).escapes; }

  /// Returns whether a node writes in place to a new tensor that nothing else reads, as in
  /// `relu_(linear(x))`. Such a write leaves every value stable, but needs its tensor to itself.
  bool isPrivateWrite(const Node* node) const { return privateWrites_.contains(node); }

  /// Returns whether a value may be replaced by one that others use too.
  bool isShareable(const Value* value);

  /// Returns whether a node only computes its outputs from its inputs. One with no outputs is a
  /// check, and is not pure.
  bool isPure(const Node* node);

  /// Returns whether a node's outputs are in new memory.
  bool isFresh(const Node* node);

  /// Records that one value now stands for another.
  void merge(const Value* a, const Value* b);

 private:
  struct Class {
    std::size_t parent;
    bool written = false;
    bool escapes = false;
  };
  struct Traits {
    bool pure = false;
    bool fresh = false;
    /// Its schema's annotations say all that there is to say about aliasing.
    bool annotated = false;
    /// It may write to inputs that its schema does not mark.
    bool opaque = true;
  };

  Class& classOf(const Value* value);
  Traits traitsOf(const Node* node);
  bool writesPrivately(const Node* node);
  void analyze(Block* block);
  void analyze(Node* node);
  void mergeAll(const std::vector<const Value*>& values);

  std::vector<Class> classes_;
  std::unordered_map<const torch::jit::Operator*, Traits> traits_;
  std::unordered_set<const Node*> privateWrites_;
};

}  // namespace torchlink::optimizer

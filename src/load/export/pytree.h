#pragma once

// PyTorch's programs take and give flat lists of leaves. A "pytree" is the structure around them.

#include <c10/util/FunctionRef.h>
#include <c10/util/SmallVector.h>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/signature_data.h"
#include "load/model.h"
#include "torchlink/value.h"

namespace torchlink {

/// The fields of each class of named tuple, which a file lists apart from its trees.
using TupleFields = std::map<std::string, std::vector<std::string>, std::less<>>;

/// Describes the leaf with the given number.
using LeafDescriber = c10::function_ref<Slot::Data(std::size_t)>;

struct Tree {
  /// Reads what torch.utils._pytree.treespec_dumps wrote.
  static Tree parse(std::string_view spec, const TupleFields& fields = {});

  bool isLeaf() const { return kind == ValueKind::Tensor; }
  /// Returns the child that `[key]` or `.key` selects, or null.
  const Tree* child(const Value& key) const;
  /// Builds the structure around the leaves, which `leafAt` gives by number.
  Value unflatten(c10::function_ref<Value(std::size_t)> leafAt) const;
  Slot::Data describe(LeafDescriber describeLeaf) const;

  /// Tensor stands for a leaf of any kind.
  ValueKind kind = ValueKind::Tensor;
  std::vector<Tree> children;
  /// A dict's keys or a named tuple's names.
  std::vector<Value> keys;
  /// A named tuple's names again, as Value::namedTuple takes them.
  std::vector<std::string> names;
  /// The number of the first leaf at or below this node, in the whole tree.
  std::size_t firstLeaf = 0;
  std::size_t leafCount = 0;
};

/// A program's arguments: those that were exported by position, then those exported by keyword.
/// A call may give any of them in either way.
class Parameters {
 public:
  using Leaves = c10::SmallVector<const Value*, 8>;

  /// Takes the tree of (args, kwargs) and the names of the leading arguments, as many as are known.
  Parameters(Tree tree, std::vector<std::string> names);

  /// Keywords were exported in the order of a call, which may not be that of the Python function.
  /// So two that no check could tell apart must not both come by position, unless one is the first
  /// argument. `alike` says whether two leaves admit the same values.
  void forbidSwaps(c10::function_ref<bool(std::size_t, std::size_t)> alike);

  /// Checks a call's structure and returns its leaves, which point into the arguments.
  Leaves flatten(const Arguments& arguments) const;

  /// Returns each leaf's name as Python would write it, such as "batch['ids'][0]".
  const std::vector<std::string>& paths() const { return paths_; }
  /// Returns the argument with this name, or null.
  const Tree* find(std::string_view name) const;
  /// Returns the argument at this position, or null.
  const Tree* at(std::size_t position) const;
  std::vector<Slot::Data> describe(LeafDescriber describeLeaf) const;
  /// Builds a dict of the arguments by name around the leaves.
  Value unflatten(c10::function_ref<Value(std::size_t)> leafAt) const;

 private:
  std::vector<Tree> trees_;
  std::vector<std::string> names_;
  std::vector<std::string> paths_;
  std::size_t firstKeyword_ = 0;
  /// The first two arguments that could be swapped unnoticed.
  std::optional<std::pair<std::size_t, std::size_t>> swappable_;
};

}  // namespace torchlink

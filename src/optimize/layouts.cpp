#include "optimize/layouts.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace torchlink::optimizer {
namespace {

bool isAmong(const Node* node, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, node->kind().toUnqualString()) != names.end();
}

bool isContainer(const Node* node) {
  return node->kind() == prim::TupleConstruct || node->kind() == prim::ListConstruct ||
         node->kind() == prim::DictConstruct;
}

bool isView(const Node* node) {
  return (calls(node, aten::view) || calls(node, aten::view_as) ||
          calls(node, aten::_unsafe_view)) &&
         node->inputs()[1]->type()->kind() != c10::TypeKind::IntType;
}

/// Returns whether a node's result has the same strides whatever its inputs have.
bool forgetsStrides(const Node* node) {
  return isShapeQuery(node) ||
         isAmong(node, {"linear", "addmm", "mm", "bmm", "layer_norm", "native_layer_norm"});
}

/// libtorch's internal operators may take for granted the layout that their usual caller gives
/// them.
bool isUnknownInternal(const Node* node) {
  const std::string_view name = node->kind().toUnqualString();
  constexpr std::string_view known[] = {
      "__",           "_adaptive_avg_pool", "_assert",       "_convolution",
      "_log_softmax", "_native_batch_norm", "_safe_softmax", "_softmax",
      "_to_copy",     "_unsafe_index",      "_upsample"};
  return name.starts_with('_') && std::ranges::none_of(known, [&](std::string_view start) {
           return name.starts_with(start);
         });
}

/// Returns whether a node gives its result a memory format that the model named.
bool namesFormat(Rewriter& rewriter, const Node* node) {
  if (!isAmong(node, {"contiguous", "to", "_to_copy", "clone"}) || !calls(node, node->kind()) ||
      !node->hasNamedInput("memory_format")) {
    return false;
  }
  const auto format = rewriter.known(node->namedInput("memory_format"));
  return format && format->isInt() && format->toMemoryFormat() != at::MemoryFormat::Preserve;
}

class Follower {
 public:
  explicit Follower(Rewriter& rewriter) : rewriter_(rewriter) {}

  bool follow(std::span<Value* const> values) {
    reach({values.data(), values.size()});
    while (!pending_.empty()) {
      Value* value = pending_.back();
      pending_.pop_back();
      for (const auto& use : value->uses()) {
        if (notices(use.user, value)) {
          return false;
        }
        pass(use.user);
      }
    }
    return true;
  }

  void adapt() {
    restoreOutputs(rewriter_.graph().return_node());
    rewriter_.forEachNode([&](Node* node) {
      if (isView(node) && reached_.contains(node->output())) {
        const c10::Symbol name = node->kind() == aten::view_as ? aten::reshape_as : aten::reshape;
        rewriter_.replace(node, rewriter_.call(name, {node->input(0), node->input(1)}, node));
      }
    });
  }

 private:
  bool notices(const Node* user, const Value* value) {
    // Whether these copy depends on strides, which shows if the memory is written.
    if (isView(user) || isContainer(user) ||
        isAmong(user, {"reshape", "reshape_as", "flatten", "ravel", "contiguous", "to"})) {
      return !rewriter_.isStable(value);
    }
    const std::string_view name = user->kind().toUnqualString();
    if (name == "_assert_tensor_metadata") {
      return !isNone(user->inputs()[2]);
    }
    const c10::FunctionSchema* schema = user->blocks().empty() ? user->maybeSchema() : nullptr;
    const bool stores = schema != nullptr && schema->is_mutable() && !isTensor(user->inputs()[0]);
    // An outside library's operator may take the layout for granted.
    const bool foreign =
        !user->kind().is_aten() && !user->kind().is_prim() &&
        !std::string_view(user->kind().toQualString()).starts_with("torchlink_export_aten");
    return stores || foreign || isUnknownInternal(user) ||
           name.find("stride") != std::string_view::npos ||
           name.find("contiguous") != std::string_view::npos || name.starts_with("resize") ||
           isAmong(user, {"view", "view_copy", "view_as_complex", "storage_offset", "set_",
                          "SetAttr", "CallMethod", "CallFunction", "fork"});
  }

  void pass(Node* user) {
    Node* owner = user->kind() == prim::Return ? user->owningBlock()->owningNode() : user;
    if (owner == nullptr || forgetsStrides(owner)) {
      return;
    }
    reach(owner->outputs());
    for (Block* block : owner->blocks()) {
      reach(block->inputs());
    }
  }

  void reach(at::ArrayRef<Value*> values) {
    for (Value* value : values) {
      const bool scalar = value->type()->isSubtypeOf(*c10::NumberType::get()) ||
                          value->type()->kind() == c10::TypeKind::BoolType;
      if (!scalar && reached_.insert(value).second) {
        pending_.push_back(value);
      }
    }
  }

  void restoreOutputs(Node* user) {
    for (std::size_t i = 0; i < user->inputs().size(); ++i) {
      Value* value = user->input(i);
      if (!reached_.contains(value) || namesFormat(rewriter_, value->node())) {
        continue;
      }
      if (isTensor(value)) {
        user->replaceInput(i, rewriter_.call(aten::contiguous, {value}, user));
      } else if (isContainer(value->node())) {
        restoreOutputs(value->node());
      }
    }
  }

  Rewriter& rewriter_;
  std::unordered_set<const Value*> reached_;
  std::vector<Value*> pending_;
};

}  // namespace

bool allowAnyStrides(Rewriter& rewriter, std::span<Value* const> values) {
  Follower follower(rewriter);
  if (!follower.follow(values)) {
    return false;
  }
  follower.adapt();
  return true;
}

}  // namespace torchlink::optimizer

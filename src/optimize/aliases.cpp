#include "optimize/aliases.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <string_view>

#include "core/aliasing.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

namespace aten = c10::aten;
namespace prim = c10::prim;

bool isAmong(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

/// An operator that is composed of others may return its input without saying so, as dropout does.
/// These are known not to.
bool isFreshComposite(std::string_view name) {
  return isAmong(name, {"linear",
                        "matmul",
                        "conv1d",
                        "conv2d",
                        "conv3d",
                        "batch_norm",
                        "layer_norm",
                        "group_norm",
                        "softmax",
                        "log_softmax",
                        "max_pool2d",
                        "adaptive_avg_pool2d",
                        "relu6",
                        "scaled_dot_product_attention",
                        "size",
                        "sym_size",
                        "__and__",
                        "__or__",
                        "where",
                        "square",
                        "upsample_nearest2d",
                        "upsample_bilinear2d"});
}

bool isWritten(const c10::Argument& argument) {
  const c10::AliasInfo* info = argument.alias_info();
  return info != nullptr &&
         (info->isWrite() || std::ranges::any_of(info->containedTypes(), &c10::AliasInfo::isWrite));
}

bool isListOfScalars(const Value* value) {
  const auto* list = value->type()->castRaw<c10::ListType>();
  return list != nullptr && isImmutable(*list->getElementType());
}

}  // namespace

bool isShapeQuery(const Node* node) {
  static const auto symSize = c10::Symbol::aten("sym_size");
  return node->kind() == aten::size || node->kind() == symSize || node->kind() == aten::dim;
}

Node* soleUser(const Value* value) {
  return value->uses().size() == 1 ? soleReader(value) : nullptr;
}

Node* soleReader(const Value* value) {
  Node* reader = nullptr;
  for (const auto& use : value->uses()) {
    if (!isShapeQuery(use.user)) {
      if (reader != nullptr) {
        return nullptr;
      }
      reader = use.user;
    }
  }
  return reader != nullptr && reader->owningBlock() == value->node()->owningBlock() ? reader
                                                                                    : nullptr;
}

Aliases::Aliases(Graph& graph) {
  // A caller may pass one tensor for several inputs.
  mergeAll({graph.inputs().begin(), graph.inputs().end()});
  analyze(graph.block());
  for (const auto& values : {graph.inputs(), graph.outputs()}) {
    for (const Value* value : values) {
      classOf(value).escapes |= !isImmutable(*value->type());
    }
  }
}

Aliases::Class& Aliases::classOf(const Value* value) {
  std::size_t index = value->unique();
  while (classes_.size() <= index) {
    classes_.push_back({.parent = classes_.size()});
  }
  while (classes_[index].parent != index) {
    index = classes_[index].parent = classes_[classes_[index].parent].parent;
  }
  return classes_[index];
}

void Aliases::merge(const Value* a, const Value* b) {
  const std::size_t first = classOf(a).parent;
  Class& second = classOf(b);
  classes_[first].written |= second.written;
  classes_[first].escapes |= second.escapes;
  second.parent = first;
}

void Aliases::mergeAll(const std::vector<const Value*>& values) {
  const Value* first = nullptr;
  for (const Value* value : values) {
    if (!isImmutable(*value->type())) {
      first = first != nullptr ? first : value;
      merge(first, value);
    }
  }
}

Aliases::Traits Aliases::traitsOf(const Node* node) {
  if (isStep(node)) {
    return {.pure = true, .fresh = stepOf(node)->isFresh(), .opaque = false};
  }
  switch (node->kind()) {
    case prim::Constant:
    case prim::ListConstruct:
    case prim::ListUnpack:
    case prim::TupleConstruct:
    case prim::TupleUnpack:
    case prim::TupleIndex:
    case prim::unchecked_cast:
      return {.pure = true, .opaque = false};
    case prim::If:
    case prim::Loop:
    case prim::GetAttr:
    case prim::DictConstruct:
    case prim::TupleSlice:
    case prim::Uninitialized:
    case prim::isinstance:
    case prim::RaiseException:
    case prim::Print:
    case aten::warn:
    case aten::format:
      return {.opaque = false};
    default:
      break;
  }
  const torch::jit::Operator* op = node->maybeOperator();
  if (op == nullptr || op->aliasAnalysisKind() == c10::AliasAnalysisKind::CONSERVATIVE ||
      op->aliasAnalysisKind() == c10::AliasAnalysisKind::INTERNAL_SPECIAL_CASE ||
      updatesStatistics(*node)) {
    return {};
  }
  const auto [entry, isNew] = traits_.try_emplace(op);
  Traits& traits = entry->second;
  if (isNew) {
    const c10::FunctionSchema& schema = op->schema();
    const std::string_view name = node->kind().toUnqualString();
    const bool builtIn = node->kind().is_aten() || node->kind().is_prim();
    traits.opaque = false;
    traits.pure = builtIn && !schema.is_mutable() && !schema.returns().empty() &&
                  !node->hasSideEffects() && name.find("assert") == std::string_view::npos;
    if (builtIn && op->isC10Op() && !hidesAlias(name)) {
      const auto handle = c10::Dispatcher::singleton().findOp(schema.operator_name());
      traits.annotated = schema.hasAnyAliasInfo();
      traits.fresh =
          !traits.annotated && handle &&
          (!handle->hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd) ||
           isFreshComposite(name));
    }
    traits.fresh |= isShapeQuery(node) || node->kind() == prim::NumToTensor;
  }
  return traits;
}

bool Aliases::isPure(const Node* node) {
  return traitsOf(node).pure && !node->isNondeterministic();
}

bool Aliases::isFresh(const Node* node) { return traitsOf(node).fresh || isPrivateWrite(node); }

bool Aliases::isShareable(const Value* value) {
  return isStable(value) && std::ranges::none_of(value->uses(), [&](const auto& use) {
           return use.offset == 0 && isPrivateWrite(use.user);
         });
}

bool Aliases::writesPrivately(const Node* node) {
  const torch::jit::Operator& op = node->getOperator();
  const auto& arguments = op.schema().arguments();
  const auto tags = op.getTags();
  return node->outputs().size() == 1 && isWritten(arguments[0]) &&
         std::ranges::count_if(arguments, isWritten) == 1 &&
         std::ranges::find(tags, at::Tag::inplace_view) == tags.end() &&
         node->input(0)->type()->kind() == c10::TypeKind::TensorType &&
         soleReader(node->input(0)) == node && isFresh(node->input(0)->node());
}

void Aliases::analyze(Block* block) {
  for (Node* node : block->nodes()) {
    analyze(node);
  }
}

void Aliases::analyze(Node* node) {
  const Traits traits = traitsOf(node);
  if (traits.fresh) {
    return;
  }
  if (traits.annotated && writesPrivately(node)) {
    privateWrites_.insert(node);
    return;
  }
  const c10::FunctionSchema* schema = node->blocks().empty() ? node->maybeSchema() : nullptr;
  const bool dispatched = schema != nullptr && node->getOperator().isC10Op();
  std::vector<const Value*> related(node->outputs().begin(), node->outputs().end());
  for (std::size_t i = 0; i < node->inputs().size(); ++i) {
    const Value* input = node->input(i);
    const c10::Argument* argument =
        schema != nullptr && i < schema->arguments().size() ? &schema->arguments()[i] : nullptr;
    // The dispatcher's operators copy their lists of sizes.
    if (isImmutable(*input->type()) || (dispatched && isListOfScalars(input))) {
      continue;
    }
    classOf(input).written |= traits.opaque || (argument != nullptr && isWritten(*argument));
    if (!traits.annotated || argument == nullptr || argument->alias_info() != nullptr) {
      related.push_back(input);
    }
  }
  for (Block* block : node->blocks()) {
    analyze(block);
    related.insert(related.end(), block->inputs().begin(), block->inputs().end());
    related.insert(related.end(), block->outputs().begin(), block->outputs().end());
  }
  mergeAll(related);
}

}  // namespace torchlink::optimizer

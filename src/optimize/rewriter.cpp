#include "optimize/rewriter.h"

#include <algorithm>

#include "optimize/steps/buffers.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

void collect(Block* block, std::vector<Node*>& nodes) {
  for (Node* node : block->nodes()) {
    nodes.push_back(node);
    for (Block* inner : node->blocks()) {
      collect(inner, nodes);
    }
  }
}

}  // namespace

Rewriter::~Rewriter() {
  for (Node* node : removed_) {
    node->destroy();
  }
}

void Rewriter::forEachNode(c10::function_ref<void(Node*)> visit) {
  std::vector<Node*> nodes;
  collect(graph_.block(), nodes);
  for (Node* node : nodes) {
    if (!removed_.contains(node)) {
      visit(node);
    }
  }
}

bool Rewriter::isDispensable(const Node* node) {
  return isPure(node) || (isPrivateWrite(node) && !node->isNondeterministic());
}

void Rewriter::remove(Node* node) {
  std::vector<Node*> pending{node};
  removed_.insert(node);
  while (!pending.empty()) {
    Node* next = pending.back();
    pending.pop_back();
    const std::vector<Value*> inputs = next->inputs().vec();
    next->removeAllInputs();
    for (const c10::Symbol name : next->attributeNames()) {
      next->removeAttribute(name);
    }
    for (Value* input : inputs) {
      Node* producer = input->node();
      if (!producer->hasUses() && !removed_.contains(producer) && isDispensable(producer)) {
        removed_.insert(producer);
        pending.push_back(producer);
      }
    }
  }
}

void Rewriter::replace(Node* node, Value* value) {
  merge(value, node->output(0));
  // An exported graph's types state ranks and sizes.
  if (isStep(value->node()) && isTensor(node->output(0))) {
    value->setType(node->output(0)->type());
  }
  node->output(0)->replaceAllUsesWith(value);
  remove(node);
}

void Rewriter::setInput(Node* node, std::size_t index, Value* value) {
  Node* producer = node->replaceInput(index, value)->node();
  if (!producer->hasUses() && isDispensable(producer)) {
    remove(producer);
  }
}

Value* Rewriter::constant(const c10::IValue& value, Node* before) {
  const torch::jit::WithInsertPoint point(before);
  return graph_.insertConstant(value);
}

Value* Rewriter::call(c10::Symbol name, at::ArrayRef<torch::jit::NamedValue> arguments,
                      Node* before) {
  const torch::jit::WithInsertPoint point(before);
  return graph_.insert(name, arguments, {}, before->sourceRange());
}

std::optional<c10::IValue> Rewriter::known(const Value* value) {
  if (value->node()->kind() != prim::Constant || !isStable(value)) {
    return std::nullopt;
  }
  return torch::jit::toIValue(value);
}

at::Tensor Rewriter::weight(const Value* value, std::int64_t rank) {
  const auto constant = known(value);
  if (!constant || !constant->isTensor()) {
    return {};
  }
  const at::Tensor& tensor = constant->toTensor();
  return isPlain(tensor) && tensor.dim() == rank && tensor.numel() > 0 ? tensor : at::Tensor();
}

std::optional<double> Rewriter::number(const Value* value) {
  const auto constant = known(value);
  if (constant && (constant->isInt() || constant->isDouble())) {
    return constant->toScalar().toDouble();
  }
  if (constant && constant->isTensor()) {
    const at::Tensor& tensor = constant->toTensor();
    if (tensor.defined() && tensor.dim() == 0 && tensor.is_cpu() && !tensor.is_complex() &&
        !tensor.is_quantized()) {
      return tensor.item<double>();
    }
  }
  return std::nullopt;
}

std::vector<std::int64_t> Rewriter::integers(const Value* value) {
  const auto constant = known(value);
  return constant && constant->isIntList() ? constant->toIntVector() : std::vector<std::int64_t>();
}

bool Rewriter::readsStable(const Node* node) {
  return std::ranges::all_of(node->inputs(), [&](const Value* input) { return isStable(input); });
}

bool calls(const Node* node, c10::Symbol name) {
  if (node == nullptr || node->kind() != name) {
    return false;
  }
  const torch::jit::Operator* op = node->maybeOperator();
  return op != nullptr && op->isC10Op() &&
         std::ranges::none_of(op->schema().arguments(), &c10::Argument::is_out);
}

bool isTensor(const Value* value) { return value->type()->kind() == c10::TypeKind::TensorType; }

bool isNone(const Value* value) { return value->mustBeNone(); }

}  // namespace torchlink::optimizer

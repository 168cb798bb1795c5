// A classifier reads only the first token of its last layers, and a generator only the last.

#include <ATen/ATen.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <span>
#include <unordered_map>
#include <vector>

#include "optimize/passes.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

/// Runs a step on one index of dimension 1, and repeats the result along it at no cost. Shapes stay
/// as they were, and so does every check of them.
class OneRowStep : public Step {
 public:
  OneRowStep(std::shared_ptr<Step> step, std::size_t inputs, std::int64_t row)
      : step_(std::move(step)), inputs_(inputs), row_(row) {}

  void run(Stack& stack) const override {
    const std::span<c10::IValue> inputs = std::span(stack).last(inputs_);
    const std::int64_t rows = inputs[0].toTensor().size(1);
    if (rows < 2 || inputs.back().toTensor().size(1) != rows) {
      step_->run(stack);
      return;
    }
    for (c10::IValue& input : inputs) {
      input = input.toTensor().narrow(1, row_, 1);
    }
    step_->run(stack);
    stack.back() = stack.back().toTensor().expand({-1, rows, -1});
  }

 private:
  std::shared_ptr<Step> step_;
  std::size_t inputs_;
  std::int64_t row_;
};

class Skipper {
 public:
  explicit Skipper(Rewriter& rewriter) : rewriter_(rewriter) {}

  void skip() {
    std::vector<Node*> nodes;
    rewriter_.forEachNode([&](Node* node) {
      nodes.push_back(node);
      for (const Value* output : node->outputs()) {
        ranks_[output] = inferRank(output);
      }
    });
    for (Node* node : std::views::reverse(nodes)) {
      visit(node);
    }
  }

 private:
  static constexpr std::int64_t unknown = std::numeric_limits<std::int64_t>::max();

  std::int64_t rankOf(const Value* value) const {
    const auto entry = ranks_.find(value);
    return entry != ranks_.end() ? entry->second : unknown;
  }

  static bool isRowWise(const Node* node) { return isStep(node) && stepOf(node)->isRowWise(); }

  /// Exported graphs state their ranks. TorchScript's follow from a reshape or a constant.
  std::int64_t inferRank(const Value* value) {
    const auto* type = value->type()->castRaw<c10::TensorType>();
    if (type == nullptr || type->dim()) {
      return type != nullptr ? static_cast<std::int64_t>(type->dim().value_or(0)) : unknown;
    }
    const Node* node = value->node();
    const auto inputs = node->inputs();
    if (isRowWise(node) || (calls(node, aten::add) && isTensor(inputs[1]))) {
      return std::max(rankOf(inputs[0]), inputs.size() > 1 ? rankOf(inputs[1]) : 0);
    }
    if (calls(node, aten::contiguous) || calls(node, aten::slice)) {
      return rankOf(inputs[0]);
    }
    if (calls(node, aten::view) || calls(node, aten::reshape) || calls(node, aten::expand)) {
      const Node* list = inputs[1]->node();
      const std::size_t count = list->kind() == prim::ListConstruct
                                    ? list->inputs().size()
                                    : rewriter_.integers(inputs[1]).size();
      return count > 0 && rewriter_.isStable(inputs[1]) ? static_cast<std::int64_t>(count)
                                                        : unknown;
    }
    if (calls(node, aten::cat) && inputs[0]->node()->kind() == prim::ListConstruct &&
        rewriter_.isStable(inputs[0]) && !inputs[0]->node()->inputs().empty()) {
      // An empty vector may be joined to anything.
      const std::int64_t rank = rankOf(inputs[0]->node()->inputs()[0]);
      return rank > 1 ? rank : unknown;
    }
    return unknown;
  }

  /// Returns the row that every user of a value reads, if they read only one.
  std::optional<std::int64_t> rowRead(const Value* value) const {
    std::optional<std::int64_t> row;
    for (const auto& use : value->uses()) {
      if (isShapeQuery(use.user)) {
        continue;
      }
      const auto entry = reads_.find(use.user);
      if (entry == reads_.end() || row.value_or(entry->second) != entry->second) {
        return std::nullopt;
      }
      row = entry->second;
    }
    return row;
  }

  void visit(Node* node) {
    const auto hasThree = [&](const Value* value) {
      return rankOf(value) == 3 && rewriter_.isStable(value);
    };
    if (calls(node, aten::select) && hasThree(node->input(0))) {
      const double row = rewriter_.number(node->input(2)).value_or(1);
      if (rewriter_.number(node->input(1)) == 1 && (row == 0 || row == -1)) {
        reads_[node] = static_cast<std::int64_t>(row);
      }
      return;
    }
    const bool slicesBatch = calls(node, aten::slice) && rewriter_.number(node->input(1)) == 0;
    if (!slicesBatch && !(isRowWise(node) && std::ranges::all_of(node->inputs(), hasThree))) {
      return;
    }
    if (const auto row = rowRead(node->output())) {
      reads_[node] = *row;
      if (!slicesBatch) {
        setStep(node, std::make_shared<OneRowStep>(stepOf(node), node->inputs().size(), *row));
      }
    }
  }

  Rewriter& rewriter_;
  std::unordered_map<const Value*, std::int64_t> ranks_;
  /// The nodes that read only one row of their inputs.
  std::unordered_map<const Node*, std::int64_t> reads_;
};

}  // namespace

void skipUnusedRows(Rewriter& rewriter) { Skipper(rewriter).skip(); }

}  // namespace torchlink::optimizer

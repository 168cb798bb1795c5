// Attention that is written out: matmul(softmax(matmul(q, k') * scale + masks, -1), v).

#include <cmath>
#include <optional>
#include <vector>

#include "optimize/passes.h"
#include "optimize/patterns.h"
#include "optimize/steps/attention.h"

namespace torchlink::optimizer {
namespace {

/// Follows the scores from the first product to the second.
class Matcher {
 public:
  Matcher(Rewriter& rewriter, Node* scoring)
      : rewriter_(rewriter), scoring_(scoring), value_(scoring->output()) {}

  void fuse() {
    takeScale();
    takeMasks();
    if (!takeSoftmax() || !rewriter_.readsStable(scoring_)) {
      return;
    }
    // restoreMatmuls leaves expansions, which are given to the step to check.
    Node* mixing = soleUser(value_);
    if (calls(mixing, aten::expand) && rewriter_.isStable(mixing->input(1))) {
      form_.expands = true;
      masks_.push_back(mixing->input(1));
      value_ = mixing->output();
      mixing = soleUser(value_);
    }
    if (!calls(mixing, aten::matmul) || mixing->input(0) != value_) {
      return;
    }
    std::vector<Value*> inputs{scoring_->input(0), scoring_->input(1), mixing->input(1)};
    inputs.insert(inputs.end(), masks_.begin(), masks_.end());
    rewriter_.replace(mixing,
                      insertStep("attention", makeAttentionStep(form_), inputs, mixing)->output());
  }

 private:
  void takeScale() {
    Node* user = soleUser(value_);
    const bool divides =
        calls(user, aten::div) && user->inputs().size() == 2 && user->input(0) == value_;
    if (!divides && !calls(user, aten::mul)) {
      return;
    }
    if (const auto number = rewriter_.number(otherOperand(user, value_))) {
      form_.scale = divides ? 1 / *number : *number;
      value_ = user->output();
    }
  }

  void takeMasks() {
    for (Node* user = soleUser(value_); addsTensors(rewriter_, user) && user->input(0) == value_ &&
                                        rewriter_.isStable(user->input(1));
         user = soleUser(value_)) {
      masks_.push_back(user->input(1));
      form_.masks.push_back(user->kind() == aten::add_);
      value_ = user->output();
    }
  }

  bool isSoftmax(Node* node) {
    const bool plain = calls(node, aten::_softmax)
                           ? rewriter_.known(node->input(2)) == false
                           : calls(node, aten::softmax) && isNone(node->input(2));
    return plain && rewriter_.number(node->input(1)) == -1;
  }

  /// Returns the result of the only user of a value, if that calls `name`.
  static Value* through(c10::Symbol name, Value* value) {
    Node* user = value != nullptr ? soleUser(value) : nullptr;
    return calls(user, name) ? user->output() : nullptr;
  }

  /// Decomposed attention gives zeros for a fully masked row:
  /// where(not any(not scores == -inf), full_like(softmax, 0), softmax).
  bool takeSafeSoftmax(Node* softmax, Node* comparison) {
    if (!isSoftmax(softmax) || !calls(comparison, aten::eq) ||
        rewriter_.number(comparison->input(1)) != -INFINITY) {
      return false;
    }
    Value* any = through(aten::any, through(aten::logical_not, comparison->output()));
    Value* result = through(aten::where, through(aten::logical_not, any));
    if (result == nullptr || any->node()->inputs().size() != 3 ||
        result->node()->inputs().size() != 3 || rewriter_.number(any->node()->input(1)) != -1 ||
        rewriter_.known(any->node()->input(2)) != true) {
      return false;
    }
    Node* zeros = result->node()->input(1)->node();
    if (result->node()->input(2) != softmax->output() || softmax->output()->uses().size() != 2 ||
        !calls(zeros, aten::full_like) || zeros->input(0) != softmax->output() ||
        soleUser(zeros->output()) == nullptr || rewriter_.number(zeros->input(1)) != 0 ||
        !isNone(zeros->input(2))) {
      return false;
    }
    form_.safe = true;
    value_ = result;
    return true;
  }

  bool takeSoftmax() {
    if (Node* user = soleUser(value_); isSoftmax(user)) {
      value_ = user->output();
      return true;
    }
    const auto& uses = value_->uses();
    return uses.size() == 2 && uses[0].user->owningBlock() == scoring_->owningBlock() &&
           (takeSafeSoftmax(uses[0].user, uses[1].user) ||
            takeSafeSoftmax(uses[1].user, uses[0].user));
  }

  Rewriter& rewriter_;
  Node* scoring_;
  Value* value_;
  WrittenAttention form_;
  std::vector<Value*> masks_;
};

}  // namespace

void fuseAttention(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    if (calls(node, aten::matmul)) {
      Matcher(rewriter, node).fuse();
    }
  });
}

}  // namespace torchlink::optimizer

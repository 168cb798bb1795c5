#include "optimize/passes.h"
#include "optimize/patterns.h"
#include "optimize/steps/product.h"

namespace torchlink::optimizer {
namespace {

/// Fuses what follows one product, in the order that its kernel works in.
class Fuser {
 public:
  Fuser(Rewriter& rewriter, Node* node, ProductStep& step)
      : rewriter_(rewriter), node_(node), step_(step), value_(node->output()) {}

  void fuse() {
    // Decomposed layers compute on a matrix, and view the result in the input's shape.
    Node* user = soleUser(value_);
    if (step_.isRowMajor() && (calls(user, aten::view) || calls(user, aten::reshape)) &&
        *user->input(1)->type() == *c10::ListType::ofInts()) {
      view_ = user;
      value_ = user->output();
    }
    fuseBias();
    // An activation that is written out may start with an addition of its own.
    if (!matchActivation(rewriter_, value_)) {
      fuseResidual();
    }
    if (const auto found = matchActivation(rewriter_, value_)) {
      step_.layer().activation = found->activation;
      rewriter_.replace(found->last, value_);
    }
  }

 private:
  /// Returns the node that alone reads the value, if it adds another tensor to it.
  Node* addition() {
    Node* user = soleReader(value_);
    return addsTensors(rewriter_, user) ? user : nullptr;
  }

  bool viewKeepsColumns() {
    const auto columns = static_cast<double>(step_.layer().weights->columns());
    const Node* sizes = view_->input(1)->node();
    if (sizes->kind() == prim::ListConstruct && rewriter_.isStable(sizes->output())) {
      return !sizes->inputs().empty() && rewriter_.number(sizes->inputs().back()) == columns;
    }
    const auto known = rewriter_.integers(view_->input(1));
    return !known.empty() && known.back() == step_.layer().weights->columns();
  }

  void fuseBias() {
    Node* add = addition();
    if (add == nullptr || !step_.isRowMajor() || (view_ != nullptr && !viewKeepsColumns())) {
      return;
    }
    const at::Tensor bias = rewriter_.weight(otherOperand(add, value_), 1);
    if (bias.defined() && bias.size(0) == step_.layer().weights->columns()) {
      step_.layer().addBias(bias);
      rewriter_.replace(add, value_);
    }
  }

  /// The product moves down to the addition, since the other operand may come later.
  void fuseResidual() {
    Node* add = addition();
    if (add == nullptr || soleUser(value_) == nullptr || !rewriter_.readsStable(node_) ||
        (view_ != nullptr && !rewriter_.isStable(view_->input(1)))) {
      return;
    }
    step_.residual = Residual{.comesFirst = add->input(0) != value_,
                              .inPlace = add->kind() == aten::add_,
                              .afterView = view_ != nullptr};
    node_->moveBefore(add);
    node_->addInput(otherOperand(add, value_));
    if (view_ != nullptr) {
      node_->addInput(view_->input(1));
    }
    value_ = node_->output();
    rewriter_.replace(add, value_);
  }

  Rewriter& rewriter_;
  Node* node_;
  ProductStep& step_;
  Value* value_;
  Node* view_ = nullptr;
};

}  // namespace

void fuseEpilogues(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    if (auto* step = stepAs<ProductStep>(node);
        step != nullptr && rewriter.isStable(node->output())) {
      Fuser(rewriter, node, *step).fuse();
    }
  });
}

}  // namespace torchlink::optimizer

// Decomposing writes matmul(a, b) as
//   view(bmm(view(expand(a, [B..., n, m]), [*, n, m]), view(expand(b, [B..., m, p]), [*, m, p])),
//        [B..., n, p])
// with a clone before a view that needs one. It hides weights and attention from the other passes.

#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "optimize/passes.h"

namespace torchlink::optimizer {
namespace {

using Size = std::variant<std::int64_t, const Value*>;
using Sizes = std::vector<Size>;

/// Returns the sizes that a view or an expansion asks for, or none if any is left to infer.
Sizes sizesOf(Rewriter& rewriter, Node* node) {
  const std::vector<std::int64_t> known = rewriter.integers(node->input(1));
  Sizes sizes(known.begin(), known.end());
  const Node* list = node->input(1)->node();
  if (list->kind() == prim::ListConstruct && rewriter.isStable(list->output())) {
    for (const Value* item : list->inputs()) {
      const auto constant = rewriter.known(item);
      sizes.push_back(constant ? Size(constant->toInt()) : Size(item));
    }
  }
  return std::ranges::find(sizes, Size(-1)) == sizes.end() ? sizes : Sizes();
}

bool isReshape(const Node* node) {
  return calls(node, aten::view) || calls(node, aten::_unsafe_view) || calls(node, aten::reshape);
}

struct Operand {
  Node* expansion;
  Sizes batch;
  Size rows;
  Size columns;
};

std::optional<Operand> operandOf(Rewriter& rewriter, Value* value) {
  Node* view = value->node();
  if (!isReshape(view)) {
    return std::nullopt;
  }
  Node* source = view->input(0)->node();
  source = calls(source, aten::clone) && rewriter.isStable(source->output())
               ? source->input(0)->node()
               : source;
  if (!calls(source, aten::expand) || !rewriter.isStable(source->output()) ||
      !rewriter.isStable(value)) {
    return std::nullopt;
  }
  const Sizes full = sizesOf(rewriter, source);
  const Sizes flat = sizesOf(rewriter, view);
  if (full.size() < 3 || flat.size() != 3 ||
      !std::equal(flat.begin() + 1, flat.end(), full.end() - 2)) {
    return std::nullopt;
  }
  return Operand{source, {full.begin(), full.end() - 2}, flat[1], flat[2]};
}

void restore(Rewriter& rewriter, Node* product) {
  Node* view = soleUser(product->output());
  const auto left = operandOf(rewriter, product->input(0));
  const auto right = operandOf(rewriter, product->input(1));
  if (!isReshape(view) || !left || !right || left->batch != right->batch) {
    return;
  }
  Sizes result = left->batch;
  result.insert(result.end(), {left->rows, right->columns});
  if (sizesOf(rewriter, view) != result) {
    return;
  }
  Value* second = right->expansion->output();
  const at::Tensor weight = rewriter.weight(right->expansion->input(0), 2);
  if (weight.defined() && right->rows == Size(weight.size(0)) &&
      right->columns == Size(weight.size(1))) {
    second = right->expansion->input(0);
  }
  rewriter.replace(view, rewriter.call(aten::matmul, {left->expansion->output(), second}, view));
}

}  // namespace

void restoreMatmuls(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    if (calls(node, aten::bmm) && node->inputs().size() == 2) {
      restore(rewriter, node);
    }
  });
}

}  // namespace torchlink::optimizer

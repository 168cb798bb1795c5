#include "optimize/patterns.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

namespace torchlink::optimizer {
namespace {

using kernels::Activation;
using Kind = Activation::Kind;

constexpr float infinity = std::numeric_limits<float>::infinity();

std::optional<Activation> clampOf(Rewriter& rewriter, const Value* low, const Value* high) {
  const auto bound = [&](const Value* value, float none) {
    return isNone(value) ? none : static_cast<float>(rewriter.number(value).value_or(NAN));
  };
  const Activation clamp{Kind::Clamp, bound(low, -infinity), bound(high, infinity)};
  const bool valid = clamp.a <= clamp.b && !(isNone(low) && isNone(high));
  return valid ? std::optional(clamp) : std::nullopt;
}

std::optional<Activation> asOneOperator(Rewriter& rewriter, const Node* node) {
  if (!node->kind().is_aten() || !calls(node, node->kind())) {
    return std::nullopt;
  }
  std::string_view name = node->kind().toUnqualString();
  if (rewriter.isPrivateWrite(node)) {
    name.remove_suffix(1);
  }
  static constexpr std::pair<std::string_view, Activation> plain[] = {
      {"relu", {Kind::Clamp, 0, infinity}},
      {"relu6", {Kind::Clamp, 0, 6}},
      {"silu", {Kind::Silu, 1, 0}},
      {"sigmoid", {Kind::Sigmoid, 0, 0}},
      {"tanh", {Kind::Tanh, 0, 0}},
      {"hardswish", {Kind::HardSwish, 0, 0}},
      {"hardsigmoid", {Kind::HardSigmoid, 0, 0}}};
  for (const auto& [known, activation] : plain) {
    if (name == known) {
      return activation;
    }
  }
  if (name == "hardtanh" || name == "clamp") {
    return clampOf(rewriter, node->input(1), node->input(2));
  }
  if (name == "leaky_relu") {
    if (const auto slope = rewriter.number(node->input(1))) {
      return Activation{Kind::LeakyRelu, static_cast<float>(*slope), 0};
    }
  }
  if (name == "gelu") {
    const auto approximation = rewriter.known(node->input(1));
    if (approximation == "none" || approximation == "tanh") {
      return Activation{approximation == "none" ? Kind::Gelu : Kind::GeluTanh, 0, 0};
    }
  }
  return std::nullopt;
}

/// Matches formulas from their result back to `x`. A method returns the operand that is left to
/// match, or null; given null, it returns null. What lies between must have no other use.
class Formula {
 public:
  Formula(Rewriter& rewriter, Value* x) : rewriter_(rewriter), x_(x) {}

  std::optional<Activation> match(Value* result) {
    for (const auto as : {&Formula::asSilu, &Formula::asGeluTanh, &Formula::asHardSwish}) {
      if (const auto activation = (this->*as)(result)) {
        return activation;
      }
    }
    return std::nullopt;
  }

 private:
  /// x * clamp(clamp(x + 3, min=0), max=6) / 6, or without the first factor, hard sigmoid.
  std::optional<Activation> asHardSwish(Value* result) {
    Node* quotient = producer(aten::div, result, true);
    if (quotient == nullptr || quotient->inputs().size() != 2 ||
        rewriter_.number(quotient->input(1)) != 6) {
      return std::nullopt;
    }
    Value* factor = besideX(aten::mul, quotient->input(0));
    Value* low = clamped(factor != nullptr ? factor : quotient->input(0), -infinity, 6);
    if (besideNumber(aten::add, clamped(low, 0, infinity), 3) != x_ ||
        !hasUses(factor != nullptr ? 2 : 1)) {
      return std::nullopt;
    }
    return Activation{factor != nullptr ? Kind::HardSwish : Kind::HardSigmoid, 0, 0};
  }

  /// x * sigmoid(a * x), which is SiLU, or with a = 1.702 the "quick" GELU.
  std::optional<Activation> asSilu(Value* result) {
    Value* inner = operandOf(aten::sigmoid, besideX(aten::mul, result, true));
    if (inner == x_ && hasUses(2)) {
      return Activation{Kind::Silu, 1, 0};
    }
    if (besideNumber(aten::mul, inner, 1.702) == x_ && hasUses(2)) {
      return Activation{Kind::Silu, 1.702F, 0};
    }
    return std::nullopt;
  }

  /// 0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))).
  std::optional<Activation> asGeluTanh(Value* result) {
    Node* product = producer(aten::mul, result, true);
    if (product == nullptr || besideNumber(aten::mul, product->input(0), 0.5) != x_) {
      return std::nullopt;
    }
    Value* angle = operandOf(aten::tanh, besideNumber(aten::add, product->input(1), 1));
    Value* cubic = besideX(aten::add, besideNumber(aten::mul, angle, 0.7978845608));
    Node* power = producer(aten::pow, besideNumber(aten::mul, cubic, 0.044715));
    if (power != nullptr && power->input(0) == x_ && rewriter_.number(power->input(1)) == 3 &&
        hasUses(3)) {
      return Activation{Kind::GeluTanh, 0, 0};
    }
    return std::nullopt;
  }

  Value* clamped(Value* value, float low, float high) {
    Node* node = producer(aten::clamp, value);
    const auto clamp =
        node != nullptr ? clampOf(rewriter_, node->input(1), node->input(2)) : std::nullopt;
    return clamp && clamp->a == low && clamp->b == high ? node->input(0) : nullptr;
  }

  bool hasUses(std::ptrdiff_t count) const {
    return std::ranges::count_if(x_->uses(),
                                 [](const auto& use) { return !isShapeQuery(use.user); }) == count;
  }

  Node* producer(c10::Symbol name, Value* value, bool isResult = false) {
    if (value == nullptr || !calls(value->node(), name) ||
        value->node()->owningBlock() != x_->node()->owningBlock() ||
        (!isResult && soleUser(value) == nullptr) ||
        (name == aten::add && rewriter_.number(value->node()->input(2)) != 1)) {
      return nullptr;
    }
    return value->node();
  }

  Value* operandOf(c10::Symbol name, Value* value) {
    Node* node = producer(name, value);
    return node != nullptr ? node->input(0) : nullptr;
  }

  Value* besideX(c10::Symbol name, Value* value, bool isResult = false) {
    Node* node = producer(name, value, isResult);
    return node != nullptr && (node->input(0) == x_ || node->input(1) == x_)
               ? otherOperand(node, x_)
               : nullptr;
  }

  Value* besideNumber(c10::Symbol name, Value* value, double number) {
    Node* node = producer(name, value);
    for (std::size_t i = 0; node != nullptr && i < 2; ++i) {
      if (std::abs(rewriter_.number(node->input(i)).value_or(NAN) - number) < 1e-7 * number) {
        return node->input(1 - i);
      }
    }
    return nullptr;
  }

  Rewriter& rewriter_;
  Value* x_;
};

}  // namespace

bool addsTensors(Rewriter& rewriter, const Node* node) {
  return (calls(node, aten::add) || (calls(node, aten::add_) && rewriter.isPrivateWrite(node))) &&
         isTensor(node->input(1)) && rewriter.number(node->input(2)) == 1;
}

std::optional<ActivationMatch> matchActivation(Rewriter& rewriter, Value* value) {
  Node* reader = soleReader(value);
  if (const auto activation = reader != nullptr ? asOneOperator(rewriter, reader) : std::nullopt) {
    return ActivationMatch{*activation, reader};
  }
  // Each formula has at most three uses of the value, and ends a few nodes after one of them.
  Formula formula(rewriter, value);
  for (const auto& use : value->uses()) {
    Node* last = use.user;
    for (int distance = 0; distance < 4 && last != nullptr && last->outputs().size() == 1;
         ++distance) {
      if (const auto activation = formula.match(last->output())) {
        return ActivationMatch{*activation, last};
      }
      last = soleUser(last->output());
    }
  }
  return std::nullopt;
}

}  // namespace torchlink::optimizer

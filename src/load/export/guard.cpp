#include "load/export/guard.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <limits>
#include <utility>

#include "core/aten.h"
#include "core/errors.h"
#include "load/export/json.h"

namespace torchlink::pt2 {
namespace {

/// Bounds the recursion of parsing and of evaluating.
constexpr int maxDepth = 100;

/// Python's precedences, from the loosest.
enum Level : std::uint8_t {
  Conditional,
  Disjunction,
  Conjunction,
  Negation,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Sign,
  Power
};

struct Infix {
  std::string_view token;
  Level level;
  std::string_view function;
};

/// A token comes before any that it starts with.
constexpr auto infixes = std::to_array<Infix>({
    {"or", Disjunction, ""},   {"and", Conjunction, ""}, {"<<", Shift, "lshift"},
    {">>", Shift, "rshift"},   {"==", Comparison, "eq"}, {"!=", Comparison, "ne"},
    {"<=", Comparison, "le"},  {">=", Comparison, "ge"}, {"<", Comparison, "lt"},
    {">", Comparison, "gt"},   {"|", BitOr, "or_"},      {"^", BitXor, "xor"},
    {"&", BitAnd, "and_"},     {"+", Sum, "add"},        {"-", Sum, "sub"},
    {"**", Power, "pow"},      {"*", Product, "mul"},    {"//", Product, "floordiv"},
    {"/", Product, "truediv"}, {"%", Product, "mod"},
});

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isLetter(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || std::isalnum(byte) != 0 || c == '_';
}

}  // namespace

class Guard::Parser {
 public:
  Parser(Guard& guard, std::string_view code, const Parameters& parameters,
         std::span<const Subject> subjects)
      : guard_(guard), code_(code), rest_(code), parameters_(parameters), subjects_(subjects) {}

  void run() {
    guard_.root_ = expression(Conditional, 0);
    if (!rest().empty()) {
      refuse("an operator");
    }
    guard_.text_ += code_.substr(copied_);
  }

 private:
  using Kind = Term::Kind;

  [[noreturn]] void refuse(std::string_view expected) const {
    constexpr std::size_t shown = 200;
    fail(ErrorKind::Model, "cannot check the exported program's guard \"", code_.substr(0, shown),
         "\": expected ", expected, " at character ", position() + 1,
         "; export the model with those sizes static");
  }

  std::size_t position() const { return code_.size() - rest_.size(); }

  std::string_view rest() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size()));
    return rest_;
  }

  bool sees(std::string_view token) {
    return rest().starts_with(token) && !(isLetter(token.back()) && rest_.size() > token.size() &&
                                          isLetter(rest_[token.size()]));
  }

  bool take(std::string_view token) {
    const bool found = sees(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) {
      refuse(token);
    }
  }

  template <class Predicate>
  std::string_view takeWhile(Predicate belongs) {
    const std::string_view text = rest();
    const std::size_t length = std::ranges::find_if_not(text, belongs) - text.begin();
    rest_.remove_prefix(length);
    return text.substr(0, length);
  }

  void append(Term& term, Term operand) const {
    term.depth = std::max(term.depth, operand.depth + 1);
    if (term.depth > maxDepth) {
      refuse("at most 100 levels of nesting");
    }
    term.operands.push_back(std::move(operand));
  }

  Term apply(Kind kind, const Function* function, Term operand) const {
    Term term{.kind = kind, .function = function};
    append(term, std::move(operand));
    return term;
  }

  Term expression(int loosest, int depth) {
    if (depth > maxDepth) {
      refuse("at most 100 levels of nesting");
    }
    Term left = prefixed(depth + 1);
    for (bool compared = false;;) {
      const auto infix =
          std::ranges::find_if(infixes, [&](const Infix& i) { return sees(i.token); });
      if (infix == infixes.end() || infix->level < loosest) {
        break;
      }
      if (infix->level == Comparison && std::exchange(compared, true)) {
        refuse("one comparison");
      }
      expect(infix->token);
      const Function* function = findFunction(infix->function);
      const Kind kind = function != nullptr    ? Kind::Call
                        : infix->token == "or" ? Kind::Or
                                               : Kind::And;
      // A long sum stays one level deep.
      if (left.kind != kind || left.function != function) {
        left = apply(kind, function, std::move(left));
      }
      append(left, expression(infix->level == Power ? Sign : infix->level + 1, depth + 1));
    }
    if (loosest != Conditional || !take("if")) {
      return left;
    }
    Term choice = apply(Kind::Choice, nullptr, expression(Disjunction, depth + 1));
    append(choice, std::move(left));
    expect("else");
    append(choice, expression(Conditional, depth + 1));
    return choice;
  }

  Term prefixed(int depth) {
    if (take("not")) {
      return apply(Kind::Call, findFunction("not"), expression(Negation, depth));
    }
    if (take("-")) {
      return apply(Kind::Call, findFunction("neg"), expression(Sign, depth));
    }
    if (take("(")) {
      Term inner = expression(Conditional, depth);
      expect(")");
      return inner;
    }
    if (sees("L")) {
      return input();
    }
    return !rest_.empty() && isDigit(rest_.front()) ? number() : named(depth);
  }

  Term number() {
    const std::string_view text = takeWhile([previous = ' '](char c) mutable {
      const bool exponentSign = std::exchange(previous, c) == 'e' && (c == '+' || c == '-');
      return isDigit(c) || c == '.' || c == 'e' || exponentSign;
    });
    std::int64_t integer = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), integer);
    if (error == std::errc() && end == text.data() + text.size()) {
      return {.literal = integer};
    }
    const Json real = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!real.is_number()) {
      refuse("a number");
    }
    return {.literal = realOf(real)};
  }

  Term named(int depth) {
    const std::string_view name = takeWhile([](char c) { return isLetter(c) || c == '.'; });
    if (name == "True" || name == "False") {
      return {.literal = std::int64_t{name == "True"}};
    }
    if (name == "inf" || name == "math.inf") {
      return {.literal = std::numeric_limits<double>::infinity()};
    }
    const bool aboutLayout = name == "IsNonOverlappingAndDenseIndicator";
    guard_.concernsLayout_ |= aboutLayout;
    Term call{.kind = name == "torch.sym_ite" ? Kind::Choice : Kind::Call,
              .function = findFunction(aboutLayout ? "min" : name)};
    if (call.kind == Kind::Call && call.function == nullptr) {
      refuse("a number, an input or a known function");
    }
    expect("(");
    do {
      append(call, expression(Conditional, depth));
    } while (take(","));
    const std::size_t count = call.operands.size();
    if (call.kind == Kind::Choice ? count != 3 : (call.function->arity == 1) != (count == 1)) {
      refuse("another number of arguments");
    }
    expect(")");
    return call;
  }

  /// Reads `['key']` or `[0]`.
  Value subscript() {
    expect("[");
    Value key;
    if (const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0'; quote != '\0') {
      const std::size_t length = std::min(rest_.find(quote), rest_.size());
      key = std::string(rest_.substr(0, length));
      rest_.remove_prefix(length);
      expect({&quote, 1});
    } else {
      std::int64_t index = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), index);
      if (error != std::errc()) {
        refuse("a key");
      }
      key = index;
      rest_.remove_prefix(end - rest_.data());
    }
    expect("]");
    return key;
  }

  /// Reads the path of an input, and returns the number of its leaf.
  std::size_t leaf() {
    expect("L");
    const Value root = subscript();
    const std::string name = root.kind() == ValueKind::String ? root.toText() : "";
    const Tree* tree = parameters_.find(name);
    if (tree == nullptr && sees("[")) {
      // It is forward's *args or **kwargs, or the flat inputs of a strict export.
      const Value key = subscript();
      if (key.kind() == ValueKind::String) {
        tree = parameters_.find(key.toText());
      } else if (name == "flat_args") {
        return key.toLong();
      } else if (tree = parameters_.find(name + "_" + key.toString()); tree == nullptr) {
        tree = name == "args" ? parameters_.at(key.toLong()) : nullptr;
      }
    }
    while (tree != nullptr && !tree->isLeaf()) {
      tree = tree->child(take(".") ? Value(std::string(takeWhile(isLetter))) : subscript());
    }
    return tree == nullptr ? subjects_.size() : tree->firstLeaf;
  }

  Term input() {
    guard_.text_ += code_.substr(copied_, position() - copied_);
    Term term{.kind = Kind::Input, .leaf = leaf()};
    if (term.leaf >= subjects_.size()) {
      refuse("one of the model's inputs");
    }
    guard_.text_ += parameters_.paths()[term.leaf];
    copied_ = position();
    if (std::ranges::count(guard_.leaves_, term.leaf) == 0) {
      guard_.leaves_.push_back(term.leaf);
    }
    const Subject& subject = subjects_[term.leaf];
    if (subject.isNumber) {
      return term;
    }
    // Where the example was a slice, its strides are sizes of the tensor that it was cut from.
    const bool ofBase = take("._base");
    if (take(".storage_offset()") || ((take(".stride()") || (ofBase && take(".size()"))) &&
                                      subscript().kind() == ValueKind::Int)) {
      guard_.concernsLayout_ = true;
      return {};
    }
    expect(".size()");
    const Value dim = subscript();
    if (dim.kind() != ValueKind::Int || dim.toLong() < 0 ||
        std::cmp_greater_equal(dim.toLong(), subject.rank)) {
      refuse("a dimension of the input");
    }
    term.kind = Kind::Size;
    term.dim = dim.toLong();
    return term;
  }

  Guard& guard_;
  std::string_view code_;
  std::string_view rest_;
  /// How much of the code is already in the guard's text.
  std::size_t copied_ = 0;
  const Parameters& parameters_;
  std::span<const Subject> subjects_;
};

Guard::Guard(std::string_view code, const Parameters& parameters,
             std::span<const Subject> subjects) {
  Parser(*this, code, parameters, subjects).run();
}

bool Guard::holds(const Parameters::Leaves& leaves) const {
  const std::optional<Number> result = evaluate(root_, leaves);
  return result && isTrue(*result);
}

std::optional<Number> Guard::evaluate(const Term& term, const Parameters::Leaves& leaves) {
  using enum Term::Kind;
  if (term.kind == Literal) {
    return term.literal;
  }
  if (term.kind == Size) {
    return toAten(leaves[term.leaf]->toTensor()).size(term.dim);
  }
  if (term.kind == Input) {
    const Value& value = *leaves[term.leaf];
    if (value.kind() == ValueKind::Float) {
      return value.toDouble();
    }
    return value.kind() == ValueKind::Bool ? std::int64_t{value.toBool()} : value.toLong();
  }
  std::optional<Number> result = evaluate(term.operands.front(), leaves);
  if (result && term.kind == Choice) {
    return evaluate(term.operands[isTrue(*result) ? 1 : 2], leaves);
  }
  if (result && term.operands.size() == 1) {
    return term.function->apply(*result, *result);
  }
  for (std::size_t i = 1; result && i < term.operands.size(); ++i) {
    if (term.kind != Call && isTrue(*result) == (term.kind == Or)) {
      break;
    }
    const std::optional<Number> next = evaluate(term.operands[i], leaves);
    result = term.kind == Call && next ? term.function->apply(*result, *next) : next;
  }
  return result;
}

}  // namespace torchlink::pt2

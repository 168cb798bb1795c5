#include "load/export/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace torchlink::pt2 {
namespace {

using Result = std::optional<Number>;

bool areIntegers(Number a, Number b) { return a.index() == 0 && b.index() == 0; }
std::int64_t integer(Number number) { return std::get<std::int64_t>(number); }

/// Leaves room for the rounding of a float that estimates an integer result.
bool fits(double estimate) { return std::abs(estimate) < 0x1.ffffffffffp62; }

template <class Operation>
Result exact(Number a, Number b) {
  const double estimate = Operation()(toReal(a), toReal(b));
  if (areIntegers(a, b) && fits(estimate)) {
    return Operation()(integer(a), integer(b));
  }
  return estimate;
}

template <class Comparison>
Result compare(Number a, Number b) {
  return std::int64_t{areIntegers(a, b) ? Comparison()(integer(a), integer(b))
                                        : Comparison()(toReal(a), toReal(b))};
}

template <class Operation>
Result bitwise(Number a, Number b) {
  return areIntegers(a, b) ? Result(Operation()(integer(a), integer(b))) : std::nullopt;
}

/// Rounds to an integer, which an infinity or a NaN does not have.
Result whole(Number number, double rounded) {
  if (number.index() == 0) {
    return number;
  }
  if (!std::isfinite(rounded)) {
    return std::nullopt;
  }
  return fits(rounded) ? Number(static_cast<std::int64_t>(rounded)) : Number(rounded);
}

Result divide(Number a, Number b) {
  return isTrue(b) ? Result(toReal(a) / toReal(b)) : std::nullopt;
}

Result modulo(Number a, Number b) {
  const auto withSignOf = [](auto rest, auto divisor) {
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
  };
  if (!isTrue(b)) {
    return std::nullopt;
  }
  if (areIntegers(a, b)) {
    return integer(b) == -1 ? 0 : withSignOf(integer(a) % integer(b), integer(b));
  }
  return withSignOf(std::fmod(toReal(a), toReal(b)), toReal(b));
}

Result floorDivide(Number a, Number b) {
  const Result rest = modulo(a, b);
  if (!rest) {
    return std::nullopt;
  }
  if (!areIntegers(a, b)) {
    return std::round((toReal(a) - toReal(*rest)) / toReal(b));
  }
  if (integer(b) == -1) {
    return exact<std::multiplies<>>(a, b);
  }
  return integer(a) / integer(b) - (isTrue(*rest) && (integer(a) < 0) != (integer(b) < 0) ? 1 : 0);
}

Result power(Number a, Number b) {
  const double estimate = std::pow(toReal(a), toReal(b));
  // Powers of 0, 1 and -1 are exact as floats, however large the exponent.
  if (!areIntegers(a, b) || integer(b) < 0 || !fits(estimate)) {
    return std::isnan(estimate) || (!isTrue(a) && toReal(b) < 0) ? std::nullopt : Result(estimate);
  }
  if (std::abs(estimate) <= 1) {
    return static_cast<std::int64_t>(estimate);
  }
  std::int64_t product = 1;
  for (std::int64_t i = 0; i < integer(b); ++i) {
    product *= integer(a);
  }
  return product;
}

template <Result (*Scale)(Number, Number)>
Result shift(Number a, Number b) {
  const Result factor = power(std::int64_t{2}, b);
  return areIntegers(a, b) && integer(b) >= 0 && factor ? Scale(a, *factor) : std::nullopt;
}

Result negate(Number a, Number /*unused*/) { return exact<std::multiplies<>>(a, std::int64_t{-1}); }
Result truncate(Number a, Number /*unused*/) { return whole(a, std::trunc(toReal(a))); }

/// The result of a function of `math`, which raises outside its domain.
Result real(double result) { return std::isnan(result) ? std::nullopt : Result(result); }

constexpr auto table = std::to_array<Function>({
    {"add", 2, exact<std::plus<>>},
    {"sub", 2, exact<std::minus<>>},
    {"mul", 2, exact<std::multiplies<>>},
    {"truediv", 2, divide},
    {"floordiv", 2, floorDivide},
    {"mod", 2, modulo},
    {"pow", 2, power},
    {"lshift", 2, shift<exact<std::multiplies<>>>},
    {"rshift", 2, shift<floorDivide>},
    {"and_", 2, bitwise<std::bit_and<>>},
    {"or_", 2, bitwise<std::bit_or<>>},
    {"xor", 2, bitwise<std::bit_xor<>>},
    {"eq", 2, compare<std::equal_to<>>},
    {"ne", 2, compare<std::not_equal_to<>>},
    {"lt", 2, compare<std::less<>>},
    {"le", 2, compare<std::less_equal<>>},
    {"gt", 2, compare<std::greater<>>},
    {"ge", 2, compare<std::greater_equal<>>},
    {"max", 2, [](Number a, Number b) -> Result { return toReal(b) > toReal(a) ? b : a; }},
    {"min", 2, [](Number a, Number b) -> Result { return toReal(b) < toReal(a) ? b : a; }},
    {"neg", 1, negate},
    {"pos", 1, [](Number a, Number) -> Result { return a; }},
    {"abs", 1, [](Number a, Number b) -> Result { return toReal(a) < 0 ? negate(a, b) : a; }},
    {"not", 1, [](Number a, Number) -> Result { return std::int64_t{!isTrue(a)}; }},
    {"float", 1, [](Number a, Number) -> Result { return toReal(a); }},
    {"int", 1, truncate},
    {"trunc", 1, truncate},
    {"cast_symbool_to_symint_guardless", 1, truncate},
    {"floor", 1, [](Number a, Number) { return whole(a, std::floor(toReal(a))); }},
    {"ceil", 1, [](Number a, Number) { return whole(a, std::ceil(toReal(a))); }},
    {"round", 1, [](Number a, Number) { return whole(a, std::nearbyint(toReal(a))); }},
    {"sqrt", 1, [](Number a, Number) { return real(std::sqrt(toReal(a))); }},
    {"log2", 1, [](Number a, Number) { return real(std::log2(toReal(a))); }},
    {"sin", 1, [](Number a, Number) { return real(std::sin(toReal(a))); }},
    {"cos", 1, [](Number a, Number) { return real(std::cos(toReal(a))); }},
    {"tan", 1, [](Number a, Number) { return real(std::tan(toReal(a))); }},
    {"asin", 1, [](Number a, Number) { return real(std::asin(toReal(a))); }},
    {"acos", 1, [](Number a, Number) { return real(std::acos(toReal(a))); }},
    {"atan", 1, [](Number a, Number) { return real(std::atan(toReal(a))); }},
    {"sinh", 1, [](Number a, Number) { return real(std::sinh(toReal(a))); }},
    {"cosh", 1, [](Number a, Number) { return real(std::cosh(toReal(a))); }},
    {"tanh", 1, [](Number a, Number) { return real(std::tanh(toReal(a))); }},
});

}  // namespace

std::span<const Function> functions() { return table; }

const Function* findFunction(std::string_view name) {
  for (const std::string_view prefix : {"_operator.", "math.", "torch.sym_", "torch._sym_"}) {
    if (name.starts_with(prefix)) {
      name.remove_prefix(prefix.size());
      break;
    }
  }
  const auto found = std::ranges::find(table, name, &Function::name);
  return found == table.end() ? nullptr : &*found;
}

double toReal(Number number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

}  // namespace torchlink::pt2

#pragma once

// Python's arithmetic, in which a program's nodes and its guards compute with sizes.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

namespace torchlink::pt2 {

/// A bool is 0 or 1. An integer that outgrows 64 bits becomes a float.
using Number = std::variant<std::int64_t, double>;

struct Function {
  /// Its name in Python's builtins, `operator`, `math` or `torch`.
  std::string_view name;
  int arity;
  /// Gives nothing where Python raises, as on a division by zero. A function of one number ignores
  /// the second.
  std::optional<Number> (*apply)(Number, Number);
};

std::span<const Function> functions();

/// Returns the function with a name such as "max", "_operator.add" or "torch.sym_max", or null.
const Function* findFunction(std::string_view name);

double toReal(Number number);
inline bool isTrue(Number number) { return toReal(number) != 0; }

}  // namespace torchlink::pt2

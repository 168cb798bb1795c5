#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "torchlink/value.h"

namespace torchlink {

/// The names of a method's parameters, in order.
using ParameterNames = std::span<const std::string>;

/// A call's arguments. `keywords` is a dict with string keys, or none.
struct Arguments {
  /// Returns what was given for a parameter, by its position or by its name, or null.
  const Value* find(std::size_t position, std::string_view name) const;

  /// Refuses an argument that has no parameter, and a parameter that was given twice.
  void checkFit(ParameterNames names) const;

  std::span<const Value> positional;
  Value keywords;
};

/// Returns the names as "(a, b)".
std::string listNames(ParameterNames names);

[[noreturn]] void refuseMissing(std::size_t position, ParameterNames names);

}  // namespace torchlink

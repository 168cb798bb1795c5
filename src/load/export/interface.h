#pragma once

#include <c10/core/ScalarType.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "load/export/json.h"
#include "load/export/pytree.h"
#include "load/export/sizes.h"

namespace torchlink::pt2 {

/// One flat input or output.
struct Leaf {
  ValueKind kind = ValueKind::Tensor;
  /// A value that the program has baked in. It takes no input for such a leaf.
  std::optional<Value> constant = std::nullopt;
  at::ScalarType dtype = at::ScalarType::Undefined;
  /// A tensor's sizes, or an int's value, as SymPy prints them: "4", "s7" or "2*s7 + 1".
  std::vector<std::string> sizes = {};
  /// As in Convention::dimOrder.
  std::vector<std::int64_t> dimOrder = {};
};

/// What a program takes and gives.
struct Interface {
  Parameters parameters;
  Tree result;
  std::vector<Leaf> inputs = {};
  /// Empty if the file does not record them.
  std::vector<Leaf> outputs = {};
  Ranges ranges = {};
  /// Conditions on the inputs, in Python.
  std::vector<std::string> guards = {};
};

/// Reads an exported program's user inputs and user outputs.
Interface readInterface(const Json& program);

}  // namespace torchlink::pt2

#pragma once

// Values that hold others.

#include <vector>

#include "torchlink/value.h"

namespace torchlink {

inline bool isContainer(const Value& value) { return value.kind() > ValueKind::Tensor; }

inline bool hasKeys(const Value& value) {
  return value.kind() == ValueKind::Dict || value.kind() == ValueKind::NamedTuple;
}

/// Returns a container of the same kind and keys as `like`, with other items.
Value withItems(const Value& like, std::vector<Value> items);

/// Returns a value whose tensors have memory of their own.
Value deepCopy(const Value& value);

}  // namespace torchlink

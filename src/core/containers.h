#pragma once

// Values that hold others.

#include <string>
#include <utility>
#include <vector>

#include "torchlink/value.h"

namespace torchlink {

inline bool isContainer(const Value& value) { return value.kind() > ValueKind::Tensor; }

inline bool isSequence(const Value& value) {
  return isContainer(value) && value.kind() != ValueKind::Dict;
}

inline bool hasKeys(const Value& value) {
  return value.kind() == ValueKind::Dict || value.kind() == ValueKind::NamedTuple;
}

using Fields = std::vector<std::pair<std::string, Value>>;

/// Returns a dict of the fields. A name that is not UTF-8 is made readable.
Value dictOf(const Fields& fields);

/// Returns a container of the same kind and keys as `like`, with other items.
Value withItems(const Value& like, std::vector<Value> items);

/// Returns a value whose tensors have memory of their own.
Value deepCopy(const Value& value);

}  // namespace torchlink

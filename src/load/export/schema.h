#pragma once

// The small types of PyTorch's export schema, as libtorch's own.

#include <ATen/core/ivalue.h>
#include <c10/core/Layout.h>
#include <c10/core/MemoryFormat.h>
#include <c10/core/ScalarType.h>

#include <optional>

#include "load/export/json.h"
#include "torchlink/value.h"

namespace torchlink::pt2 {

at::ScalarType scalarTypeOf(const Json& code);
at::Layout layoutOf(const Json& code);
at::MemoryFormat memoryFormatOf(const Json& code);

/// Returns the value of an argument that is none, a bool, a number or a string, and no other.
std::optional<c10::IValue> literalOf(const Json& argument);

/// Hands a literal or a tensor to the user.
Value toValue(c10::IValue value);

/// Returns the name of the one value, tensor or symbolic number, that an argument refers to; null
/// if it is anything else.
const std::string* referenceOf(const Json& argument);

}  // namespace torchlink::pt2

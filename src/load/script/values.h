#pragma once

// Between the facade's values and TorchScript's typed ones.

#include <ATen/core/ivalue.h>

#include <string_view>

#include "torchlink/value.h"

namespace torchlink {

/// Converts the argument called `name`. Containers take their types from `type`, never from their
/// items, which may be none or missing.
c10::IValue toScript(const Value& value, const c10::TypePtr& type, std::string_view name);

/// Converts a result. `type` has the names of named tuples, which passes may strip from the values.
Value fromScript(const c10::IValue& value, const c10::TypePtr& type);

}  // namespace torchlink

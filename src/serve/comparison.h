#pragma once

#include "torchlink/comparison.h"
#include "torchlink/value.h"

namespace torchlink {

/// Measures a result against a reference. Throws InvalidArgument if their structures differ.
Comparison compareResults(const Value& result, const Value& reference);

}  // namespace torchlink

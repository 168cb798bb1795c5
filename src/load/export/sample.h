#pragma once

// Made-up inputs, for timing and checking a model.

#include <cstdint>
#include <span>
#include <vector>

#include "load/export/interface.h"

namespace torchlink::pt2 {

/// Returns a value for each symbol: the one that a dict gives under its name, or a usual one.
std::vector<std::int64_t> chooseSizes(const Symbols& symbols, const Value& given);

/// Returns a value for an input whose sizes depend on those choices.
Value sampleLeaf(const Leaf& leaf, std::span<const Size> sizes,
                 std::span<const std::int64_t> choices, std::int64_t seed);

}  // namespace torchlink::pt2

#pragma once

// The inputs of a trial batch, and the judging of its results.

#include <optional>

#include "serve/batch_layout.h"
#include "torchlink/precision.h"

namespace torchlink {

/// Returns other rows that a model is likely to take if it takes these: floats keep their sign, and
/// some integers, never the first of a row, become 0, as at the end of a padded sentence.
Value varied(const Value& value, std::int64_t seed);

/// Makes up a call of one row, with `length` as each padded size, if the signature tells how.
std::optional<Rows> madeUpRows(const BatchLayout& layout, std::int64_t length);

/// Returns whether two results are equal but for rounding: a batch sums in another order, and
/// a narrow precision magnifies that.
bool agree(const Value& batched, const Value& alone, Precision precision);

}  // namespace torchlink

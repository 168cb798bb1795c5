#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "torchlink/value.h"

namespace torchlink {

/// A call's inputs as a batch sees them.
struct Rows {
  /// A dict of the inputs by name, in the signature's order.
  Value inputs;
  /// The size of every tensor's first dimension.
  std::int64_t count = -1;
  /// The value of each padded size.
  std::vector<std::int64_t> lengths;
  /// All else about the inputs: structure, scalars, dtypes and sizes. Equal keys can be joined.
  std::string key;
};

}  // namespace torchlink

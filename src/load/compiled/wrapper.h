#pragma once

// A package's metadata has no shapes or dtypes, and the checks in its library skip rank, skip the
// equality of sizes and refuse a batch of 1. Compiled code that is given a wrong shape reads out of
// bounds, so we take the facts from the wrapper's generated source, which each package includes.

#include <string>
#include <vector>

#include "load/export/interface.h"

namespace torchlink {

struct WrapperFacts {
  /// The structure of the arguments and of the result, as Tree::parse reads them.
  std::string argumentTree;
  std::string resultTree;
  std::int64_t parameters = 0;
  std::vector<pt2::Leaf> inputs;
  pt2::Ranges ranges;
  std::vector<bool> writesInput;
  bool writesState = false;
};

/// Throws a Model error if the source does not tell all that a safe call needs.
WrapperFacts readWrapper(const std::string& source);

}  // namespace torchlink

#pragma once

#include "torchlink/options.h"

namespace torchlink {

/// Throws InvalidArgument for a value that no model could take.
void check(const Options& options);

}  // namespace torchlink

#pragma once

#include <vector>

#include "load/model.h"

namespace torchlink {

/// Moves each tensor of the methods' state that no method writes into its graph, as a constant.
void freezeWeights(std::vector<Method>& methods);

}  // namespace torchlink

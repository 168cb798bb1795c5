#pragma once

#include <vector>

#include "load/archive.h"
#include "load/model.h"

namespace torchlink {

/// Reads each method of a TorchScript module, in evaluation mode, as one inlined graph.
std::vector<Method> readScript(const Archive& archive, const LoadSettings& settings);

}  // namespace torchlink

#pragma once

#include <vector>

#include "load/archive.h"
#include "load/model.h"

namespace torchlink {

/// Loads each program of an AOTInductor package, which is native code.
std::vector<Method> readCompiled(const Archive& archive, const LoadSettings& settings);

}  // namespace torchlink

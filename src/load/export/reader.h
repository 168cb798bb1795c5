#pragma once

#include <c10/core/Device.h>

#include <vector>

#include "load/archive.h"
#include "load/model.h"

namespace torchlink {

/// Imports each program of a torch.export archive, with its weights and baked-in devices moved to
/// `device`. Throws a Model error that lists every operator that it cannot run.
std::vector<Method> readExport(const Archive& archive, c10::Device device);

}  // namespace torchlink

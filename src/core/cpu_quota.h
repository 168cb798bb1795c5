#pragma once

#include <optional>

#include "torchlink/memory.h"

namespace torchlink {

/// Returns how many cores' time Linux's control groups allow this process, rounded up, if they set
/// a limit. `root` holds proc/ and sys/.
std::optional<int> cpuQuota(const Path& root = "/");

}  // namespace torchlink

#pragma once

#include "core/platform.h"

namespace torchlink {

/// Lets libraries that were built against libtorch be opened. They ask for its umbrella library by
/// name, and nothing else here loads that. If it cannot be loaded, their own failure will say so.
inline void admitExtensions() { platform::openLibrary(platform::torchLibrary("torch")); }

}  // namespace torchlink

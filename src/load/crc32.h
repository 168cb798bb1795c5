#pragma once

#include <cstdint>

#include "torchlink/memory.h"

namespace torchlink {

/// Returns the checksum that zip files use. libtorch does not export its own.
std::uint32_t crc32(ByteView bytes);

}  // namespace torchlink

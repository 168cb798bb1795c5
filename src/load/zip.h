#pragma once

// What libtorch's zip reader does not tell: the names in a zip that is not PyTorch's, and each
// entry's checksum, which it never verifies.

#include <cstdint>
#include <string>
#include <vector>

#include "load/input.h"

namespace torchlink {

struct ZipEntry {
  std::string name;
  bool compressed = false;
  std::uint32_t checksum = 0;
  std::uint64_t size = 0;  ///< After decompression.
  std::uint64_t dataOffset = 0;
};

/// Reads a zip file's directory. Throws a Model error if it is cut short or damaged.
std::vector<ZipEntry> listZip(const Input& input);

/// Throws a Model error unless `content` is what the entry's checksum was made from.
void verify(const ZipEntry& entry, const void* content);

}  // namespace torchlink

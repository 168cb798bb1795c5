#include "load/zip.h"

#include <string_view>

#include "core/errors.h"
#include "load/crc32.h"

namespace torchlink {
namespace {

constexpr std::uint64_t inZip64Field = 0xffffffff;

[[noreturn]] void damaged() {
  fail(ErrorKind::Model, "the file is damaged: its zip directory cannot be read");
}

std::string_view bytesAt(std::string_view bytes, std::uint64_t offset, std::uint64_t count) {
  if (offset > bytes.size() || count > bytes.size() - offset) {
    damaged();
  }
  return bytes.substr(offset, count);
}

std::uint64_t numberAt(std::string_view bytes, std::uint64_t offset, std::size_t width) {
  std::uint64_t number = 0;
  for (int shift = 0; const char byte : bytesAt(bytes, offset, width)) {
    number |= std::uint64_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  return number;
}

std::string readDirectory(const Input& input) {
  constexpr std::size_t locatorSize = 20;
  const std::size_t tailSize = std::min<std::size_t>(input.size(), locatorSize + 22 + 0xffff);
  const std::string tail = readAt(input, input.size() - tailSize, tailSize);
  const std::size_t end = tail.rfind("PK\5\6");
  if (end == std::string::npos || end + 22 > tail.size()) {
    fail(ErrorKind::Model, "the file is truncated: it starts as a zip archive but its ",
         input.size(), " bytes lack the archive's end; copy or download it again");
  }
  if (end >= locatorSize && bytesAt(tail, end - locatorSize, 4) == "PK\6\7") {
    const std::string end64 = readAt(input, numberAt(tail, end - locatorSize + 8, 8), 56);
    return readAt(input, numberAt(end64, 48, 8), numberAt(end64, 40, 8));
  }
  return readAt(input, numberAt(tail, end + 16, 4), numberAt(tail, end + 12, 4));
}

// Those of the two sizes and the offset that overflow are, in that order, in the extra field 1.
void widen(std::string_view extra, std::initializer_list<std::uint64_t*> numbers) {
  while (extra.size() >= 4 && numberAt(extra, 0, 2) != 1) {
    extra.remove_prefix(bytesAt(extra, 0, 4 + numberAt(extra, 2, 2)).size());
  }
  for (std::uint64_t offset = 4; std::uint64_t* number : numbers) {
    if (*number == inZip64Field) {
      *number = numberAt(extra, offset, 8);
      offset += 8;
    }
  }
}

}  // namespace

std::vector<ZipEntry> listZip(const Input& input) {
  const std::string directory = readDirectory(input);
  std::vector<ZipEntry> entries;
  std::uint64_t allStored = 0;
  std::uint64_t allUnpacked = 0;
  for (std::string_view rest = directory; !rest.empty();) {
    if (!rest.starts_with("PK\1\2")) {
      damaged();
    }
    const std::string_view name = bytesAt(rest, 46, numberAt(rest, 28, 2));
    const std::string_view extra = bytesAt(rest, 46 + name.size(), numberAt(rest, 30, 2));
    std::uint64_t size = numberAt(rest, 24, 4);
    std::uint64_t storedSize = numberAt(rest, 20, 4);
    std::uint64_t headerOffset = numberAt(rest, 42, 4);
    widen(extra, {&size, &storedSize, &headerOffset});
    const bool compressed = numberAt(rest, 10, 2) != 0;
    const std::string header = readAt(input, headerOffset, 30);
    // Deflate shrinks data by a factor of 1032 at most.
    if (!header.starts_with("PK\3\4") || storedSize > input.size() ||
        (compressed ? size / 1032 > storedSize : size != storedSize)) {
      damaged();
    }
    // Records that overlap could fill any amount of memory.
    allStored += storedSize;
    if (allStored > input.size()) {
      damaged();
    }
    allUnpacked += size;
    if (allUnpacked > 100 * input.size() + (std::uint64_t{64} << 20U)) {
      fail(ErrorKind::Model,
           "the file unpacks to over 100 times its size; store it without compression, as PyTorch "
           "does");
    }
    entries.push_back({
        .name = std::string(name),
        .compressed = compressed,
        .checksum = static_cast<std::uint32_t>(numberAt(rest, 16, 4)),
        .size = size,
        .dataOffset = headerOffset + 30 + numberAt(header, 26, 2) + numberAt(header, 28, 2),
    });
    rest.remove_prefix(
        bytesAt(rest, 0, 46 + name.size() + extra.size() + numberAt(rest, 32, 2)).size());
  }
  return entries;
}

void verify(const ZipEntry& entry, const void* content) {
  // PyTorch writes 0 when torch.serialization.set_crc32_options has turned checksums off.
  if (entry.checksum != 0 &&
      entry.checksum != crc32({static_cast<const std::byte*>(content), entry.size})) {
    fail(ErrorKind::Model, "the file is damaged: '", entry.name,
         "' does not match its checksum; copy or download it again");
  }
}

}  // namespace torchlink

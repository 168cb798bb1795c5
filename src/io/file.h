#pragma once

// Files whose every failure is an Error that names the path and the cause.

#include <cstdint>
#include <fstream>
#include <span>
#include <string>

#include "torchlink/memory.h"

namespace torchlink {

/// Opens a regular file for binary reading. Throws FileNotFound, or Io for anything else, such as a
/// folder.
std::ifstream openFile(const Path& path);

/// A file that is read in parts, by one thread at a time.
class InputFile {
 public:
  /// Throws as openFile does.
  explicit InputFile(const Path& path);

  std::uint64_t size() const { return size_; }

  /// Fills `bytes` from an offset. Throws Io if the file has fewer.
  void read(std::uint64_t offset, std::span<std::byte> bytes);

  /// Returns `count` bytes from an offset. Throws Io, before it allocates, if the file has fewer.
  std::string readText(std::uint64_t offset, std::size_t count);

 private:
  void expect(std::uint64_t offset, std::uint64_t count) const;

  Path path_;
  std::ifstream stream_;
  std::uint64_t size_ = 0;
};

/// A file that takes the place of `path` only when it is committed. It keeps the old file's
/// permissions, and replaces the target of a symbolic link. A device or a pipe is written directly.
class OutputFile {
 public:
  explicit OutputFile(const Path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(ByteView bytes);
  void commit();

 private:
  Path path_;       // As the user gave it.
  Path target_;     // With links followed.
  Path temporary_;  // Empty if there is none to rename or remove.
  std::ofstream stream_;
};

}  // namespace torchlink

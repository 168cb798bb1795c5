#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "torchlink/memory.h"

namespace torchlink::test {

/// Returns the folder of the shared cases, which has a folder for each group.
inline Path casesFolder() {
  const char* folder = std::getenv("TORCHLINK_CASES");
  if (folder == nullptr) {
    throw std::runtime_error("set TORCHLINK_CASES to the folder that the target 'cases' fills");
  }
  return folder;
}

inline ByteView bytesOfText(std::string_view text) { return std::as_bytes(std::span(text)); }

inline Bytes readFile(const Path& path) {
  Bytes bytes(std::filesystem::file_size(path));
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

/// A new empty folder that is removed with all its content.
class TempFolder {
 public:
  TempFolder() {
    do {
      path_ = std::filesystem::temp_directory_path() /
              ("torchlink-test-" + std::to_string(std::random_device()()));
    } while (!std::filesystem::create_directory(path_));
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

  /// Writes a file in this folder, and returns its path.
  Path write(const Path& name, ByteView bytes) const {
    std::ofstream file(path_ / name, std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    return path_ / name;
  }
  Path write(const Path& name, std::string_view text) const {
    return write(name, bytesOfText(text));
  }

 private:
  Path path_;
};

}  // namespace torchlink::test

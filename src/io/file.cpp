#include "io/file.h"

#include <cerrno>
#include <random>
#include <system_error>

#include "core/errors.h"
#include "core/text.h"

namespace torchlink {
namespace {

namespace fs = std::filesystem;

/// Returns why a stream has just failed.
std::error_code lastError() { return {errno != 0 ? errno : EIO, std::generic_category()}; }

[[noreturn]] void cannot(std::string_view verb, const Path& path, std::error_code cause) {
  const bool missing =
      cause == std::errc::no_such_file_or_directory || cause == std::errc::not_a_directory;
  fail(missing ? ErrorKind::FileNotFound : ErrorKind::Io, "cannot ", verb, " '", textOf(path),
       "': ", cause.message());
}

/// Returns what a path leads to, which may be nothing yet but is not a folder.
fs::file_status statusOf(std::string_view verb, const Path& path) {
  // The system would take the part before a NUL for the whole path.
  if (path.native().find(Path::value_type{}) != Path::string_type::npos) {
    fail(ErrorKind::InvalidArgument, "cannot ", verb, " a path that holds a NUL character");
  }
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::status_known(status)) {
    cannot(verb, path, error);
  }
  if (fs::is_directory(status)) {
    fail(ErrorKind::Io, "cannot ", verb, " '", textOf(path), "': it is a folder, expected a file");
  }
  return status;
}

/// Follows links, also to a file that does not exist yet. statusOf has refused a loop.
Path followLinks(Path path) {
  std::error_code error;
  while (fs::is_symlink(fs::symlink_status(path, error))) {
    const Path target = fs::read_symlink(path, error);
    if (error) {
      cannot("write", path, error);
    }
    path = path.parent_path() / target;
  }
  return path;
}

}  // namespace

std::ifstream openFile(const Path& path) {
  if (const fs::file_status status = statusOf("read", path); fs::is_other(status)) {
    fail(ErrorKind::Io, "cannot read '", textOf(path), "': it is not a regular file");
  }
  errno = 0;
  std::ifstream stream(path, std::ios::binary);
  if (!stream) {
    cannot("read", path, lastError());
  }
  return stream;
}

InputFile::InputFile(const Path& path) : path_(path), stream_(openFile(path)) {
  // From the open file, since the path may be replaced at any time.
  const std::streamoff end = stream_.seekg(0, std::ios::end).tellg();
  if (end < 0) {
    cannot("read", path_, lastError());
  }
  size_ = static_cast<std::uint64_t>(end);
}

void InputFile::expect(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size_ || count > size_ - offset) {
    fail(ErrorKind::Io, "'", textOf(path_), "' is truncated: expected ", count, " bytes at byte ",
         offset, " of ", size_);
  }
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> bytes) {
  expect(offset, bytes.size());
  errno = 0;
  stream_.clear();
  stream_.seekg(static_cast<std::streamoff>(offset));
  if (!stream_.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    cannot("read", path_, lastError());
  }
}

std::string InputFile::readText(std::uint64_t offset, std::size_t count) {
  expect(offset, count);
  std::string text(count, '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

OutputFile::OutputFile(const Path& path) : path_(path) {
  const fs::file_status old = statusOf("write", path);
  errno = 0;
  // A rename would replace even a file that we may not write.
  if (fs::is_regular_file(old) && !std::ofstream(path, std::ios::app)) {
    cannot("write", path, lastError());
  }
  if (!fs::is_other(old)) {
    target_ = followLinks(path);
    std::random_device random;
    const std::string name = std::to_string(random()) + "-" + std::to_string(random());
    temporary_ = target_.parent_path() / (".torchlink-" + name + ".tmp");
  }
  stream_.open(temporary_.empty() ? path : temporary_, std::ios::binary);
  if (!stream_) {
    cannot("write", path, lastError());
  }
  if (fs::is_regular_file(old)) {
    std::error_code ignored;  // Some file systems have no permissions to keep.
    fs::permissions(temporary_, old.permissions(), ignored);
  }
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) {
    stream_.close();
    std::error_code ignored;
    fs::remove(temporary_, ignored);
  }
}

void OutputFile::write(ByteView bytes) {
  errno = 0;
  if (!stream_.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes))) {
    cannot("write", path_, lastError());
  }
}

void OutputFile::commit() {
  errno = 0;
  stream_.close();
  if (!stream_) {
    cannot("write", path_, lastError());
  }
  if (!temporary_.empty()) {
    std::error_code error;
    fs::rename(temporary_, target_, error);
    if (error) {
      cannot("write", path_, error);
    }
    temporary_.clear();
  }
}

}  // namespace torchlink

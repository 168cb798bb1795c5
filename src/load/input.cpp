#include "load/input.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "io/file.h"

namespace torchlink {
namespace {

std::size_t available(const Input& input, std::uint64_t position, std::size_t count) {
  return position < input.size() ? std::min<std::size_t>(count, input.size() - position) : 0;
}

class FileInput final : public Input {
 public:
  explicit FileInput(const Path& path) : file_(path) {}

  std::size_t size() const override { return file_.size(); }

  std::size_t read(std::uint64_t position, void* to, std::size_t count,
                   const char* /*what*/) const override {
    count = available(*this, position, count);
    file_.read(position, {static_cast<std::byte*>(to), count});
    return count;
  }

 private:
  mutable InputFile file_;
};

class BytesInput final : public Input {
 public:
  explicit BytesInput(ByteView bytes) : bytes_(bytes) {}

  std::size_t size() const override { return bytes_.size(); }

  std::size_t read(std::uint64_t position, void* to, std::size_t count,
                   const char* /*what*/) const override {
    count = available(*this, position, count);
    if (count > 0) {
      std::memcpy(to, bytes_.data() + position, count);
    }
    return count;
  }

 private:
  ByteView bytes_;
};

// Kept in chunks, so that a stream of unknown length is never held twice.
class StreamInput final : public Input {
 public:
  explicit StreamInput(const Reader& stream) {
    for (std::size_t count = 1; count > 0; size_ += count) {
      const std::size_t filled = size_ % chunkSize;
      if (filled == 0) {
        chunks_.push_back(std::make_unique_for_overwrite<std::byte[]>(chunkSize));
      }
      count = stream({chunks_.back().get() + filled, chunkSize - filled});
    }
  }

  std::size_t size() const override { return size_; }

  std::size_t read(std::uint64_t position, void* to, std::size_t count,
                   const char* /*what*/) const override {
    count = available(*this, position, count);
    for (std::size_t done = 0; done < count;) {
      const std::size_t offset = (position + done) % chunkSize;
      const std::size_t part = std::min(count - done, chunkSize - offset);
      std::memcpy(static_cast<std::byte*>(to) + done,
                  chunks_[(position + done) / chunkSize].get() + offset, part);
      done += part;
    }
    return count;
  }

 private:
  static constexpr std::size_t chunkSize = std::size_t{1} << 20;
  std::vector<std::unique_ptr<std::byte[]>> chunks_;
  std::size_t size_ = 0;
};

}  // namespace

std::shared_ptr<Input> inputFrom(const Path& path) { return std::make_shared<FileInput>(path); }

std::shared_ptr<Input> inputFrom(ByteView bytes) { return std::make_shared<BytesInput>(bytes); }

std::shared_ptr<Input> inputFrom(const Reader& stream) {
  return std::make_shared<StreamInput>(stream);
}

std::string readAt(const Input& input, std::uint64_t position, std::size_t count) {
  std::string bytes(available(input, position, count), '\0');
  input.read(position, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace torchlink

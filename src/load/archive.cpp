#include "load/archive.h"

#include <c10/core/CPUAllocator.h>
#include <caffe2/serialize/inline_container.h>

#include <unordered_map>

#include "core/errors.h"
#include "core/platform.h"

namespace torchlink {
namespace {

// libtorch reads an uncompressed record in one piece, so it is verified as it passes, with no
// second read.
class VerifiedInput final : public Input {
 public:
  VerifiedInput(std::shared_ptr<Input> input, const std::vector<ZipEntry>& entries)
      : input_(std::move(input)) {
    for (const ZipEntry& entry : entries) {
      if (!entry.compressed && entry.size > 0) {
        byOffset_.emplace(entry.dataOffset, entry);
      }
    }
  }

  std::size_t size() const override { return input_->size(); }

  std::size_t read(std::uint64_t position, void* to, std::size_t count,
                   const char* what) const override {
    platform::preferHugePages({static_cast<std::byte*>(to), count});
    count = input_->read(position, to, count, what);
    const auto entry = byOffset_.find(position);
    if (entry != byOffset_.end() && entry->second.size == count) {
      verify(entry->second, to);
    }
    return count;
  }

 private:
  std::shared_ptr<Input> input_;
  std::unordered_map<std::uint64_t, ZipEntry> byOffset_;
};

}  // namespace

Archive::Archive(std::shared_ptr<Input> input, const std::vector<ZipEntry>& entries)
    : input_(std::make_shared<VerifiedInput>(std::move(input), entries)),
      reader_(std::make_shared<caffe2::serialize::PyTorchStreamReader>(input_)) {
  const std::string& first = entries.front().name;
  const std::string top = first.substr(0, first.find('/') + 1);
  for (const ZipEntry& entry : entries) {
    // Zip tools add entries for folders, and some add folders of their own.
    if (!entry.name.starts_with(top) || entry.name.ends_with('/')) {
      continue;
    }
    records_.push_back(entry.name.substr(top.size()));
    if (entry.compressed) {
      const c10::Storage content = storage(records_.back());
      // libtorch finds a record by its name in any case, and so may find another.
      if (content.nbytes() != entry.size) {
        fail(ErrorKind::Model, "the file is damaged: it has two records named '", entry.name, "'");
      }
      verify(entry, content.data());
    }
  }
}

bool Archive::has(const std::string& record) const { return reader_->hasRecord(record); }

std::string Archive::text(const std::string& record) const {
  const c10::Storage bytes = storage(record);
  return {static_cast<const char*>(bytes.data()), bytes.nbytes()};
}

c10::Storage Archive::storage(const std::string& record) const {
  if (!has(record)) {
    fail(ErrorKind::Model, "the file is incomplete: it has no record '", record, "'");
  }
  auto [data, size] = reader_->getRecord(record);
  return {c10::Storage::use_byte_size_t(), size, std::move(data), c10::GetCPUAllocator(),
          /*resizable=*/true};
}

}  // namespace torchlink

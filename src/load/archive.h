#pragma once

#include <c10/core/Storage.h>

#include <memory>
#include <string>
#include <vector>

#include "load/input.h"
#include "load/zip.h"

namespace caffe2::serialize {
class PyTorchStreamReader;
}

namespace torchlink {

/// The zip file in which PyTorch saves a model. Record names leave out its one top folder.
/// Every record that is read, here or through input(), is verified against its checksum.
class Archive {
 public:
  Archive(std::shared_ptr<Input> input, const std::vector<ZipEntry>& entries);

  const std::shared_ptr<Input>& input() const { return input_; }
  const std::vector<std::string>& records() const { return records_; }
  bool has(const std::string& record) const;
  std::string text(const std::string& record) const;
  /// Reads a record into aligned CPU memory.
  c10::Storage storage(const std::string& record) const;

 private:
  std::shared_ptr<Input> input_;
  std::shared_ptr<caffe2::serialize::PyTorchStreamReader> reader_;
  std::vector<std::string> records_;
};

}  // namespace torchlink

#pragma once

#include <c10/core/Storage.h>

#include <memory>
#include <string>
#include <vector>

#include "torchlink/memory.h"

namespace caffe2::serialize {
class PyTorchStreamReader;
class ReadAdapterInterface;
}  // namespace caffe2::serialize

namespace torchlink {

/// The zip file in which PyTorch saves a model. Record names leave out its one top folder.
class Archive {
 public:
  using Input = std::shared_ptr<caffe2::serialize::ReadAdapterInterface>;

  explicit Archive(Input input);

  const Input& input() const { return input_; }
  const std::vector<std::string>& records() const { return records_; }
  bool has(const std::string& record) const;
  std::string text(const std::string& record) const;
  /// Reads a record into aligned CPU memory.
  c10::Storage storage(const std::string& record) const;

 private:
  Input input_;
  std::shared_ptr<caffe2::serialize::PyTorchStreamReader> reader_;
  std::vector<std::string> records_;
};

}  // namespace torchlink

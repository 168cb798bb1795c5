#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

#include "load/archive.h"
#include "load/export/json.h"

namespace torchlink::pt2 {

/// Reads an archive's weights, buffers and constants. Those in one record share one storage.
class Weights {
 public:
  Weights(const Archive& archive, c10::Device device) : archive_(archive), device_(device) {}

  /// Returns one tensor of a program, by its name in the PyTorch module.
  at::Tensor read(const std::string& program, const std::string& name);

 private:
  const Json& config(const std::string& record);
  const c10::Storage& storage(const std::string& record);
  at::Tensor view(const std::string& name, const std::string& folder, const Json& entry);

  const Archive& archive_;
  c10::Device device_;
  std::map<std::string, Json> configs_;
  std::map<std::string, c10::Storage> storages_;
};

}  // namespace torchlink::pt2

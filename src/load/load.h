#pragma once

#include <c10/core/Device.h>

#include <memory>

#include "load/input.h"
#include "load/model.h"

namespace torchlink {

struct LoadSettings {
  c10::Device device = c10::kCPU;
  /// Whether to turn the weights that never change into constants of the graphs.
  bool freeze = true;
  bool allowNativeCode = false;
  /// If false, a compiled package is only described: its methods have no code.
  bool runnable = true;
};

/// Reads a model of any format. The result keeps nothing of `input`.
Model loadModel(const std::shared_ptr<Input>& input, const LoadSettings& settings);

}  // namespace torchlink

#pragma once

#include <memory>

#include "load/input.h"
#include "load/model.h"

namespace torchlink {

/// Reads a model of any format. The result keeps nothing of `input`.
Model loadModel(const std::shared_ptr<Input>& input, const LoadSettings& settings);

}  // namespace torchlink

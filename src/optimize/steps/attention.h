#pragma once

#include <memory>

#include "optimize/steps/step.h"

namespace torchlink::optimizer {

/// Returns a step that takes scaled_dot_product_attention's arguments, less the dropout.
std::shared_ptr<Step> makeAttentionStep();

}  // namespace torchlink::optimizer

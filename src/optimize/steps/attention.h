#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "optimize/steps/step.h"

namespace torchlink::optimizer {

/// Returns a step that takes scaled_dot_product_attention's arguments, less the dropout. In
/// bfloat16, it still attends to a few keys in float32.
std::shared_ptr<Step> makeAttentionStep(Precision precision);

/// matmul(softmax(matmul(q, k') * scale + masks, -1), v).
struct WrittenAttention {
  std::optional<double> scale;
  /// For each mask, whether it is added in place.
  std::vector<bool> masks;
  /// A fully masked row gives zeros.
  bool safe = false;
  /// The softmax's result is expanded to given sizes.
  bool expands = false;
};

/// Returns a step that takes q, k', v, the masks, and the sizes if it expands.
std::shared_ptr<Step> makeAttentionStep(const WrittenAttention& form);

}  // namespace torchlink::optimizer

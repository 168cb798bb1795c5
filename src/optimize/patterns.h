#pragma once

// The many ways in which a model can spell a sum or an activation.

#include <optional>

#include "kernels/kernels.h"
#include "optimize/rewriter.h"

namespace torchlink::optimizer {

/// Returns whether a node is `a + b`, or a private `a += b`, of two tensors. A null node is not.
bool addsTensors(Rewriter& rewriter, const Node* node);

struct ActivationMatch {
  kernels::Activation activation;
  /// The node that gives the activation's result. Removing it removes the rest.
  Node* last;
};

/// Finds an activation that is all that reads a float32 value.
std::optional<ActivationMatch> matchActivation(Rewriter& rewriter, Value* value);

}  // namespace torchlink::optimizer

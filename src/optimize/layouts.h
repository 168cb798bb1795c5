#pragma once

#include <span>

#include "optimize/rewriter.h"

namespace torchlink::optimizer {

/// Prepares a graph for some values to take other strides than PyTorch gives them: views of what is
/// computed from them become reshapes, and such outputs are made row-major. Returns false, and
/// changes nothing, if the graph could still tell the difference.
bool allowAnyStrides(Rewriter& rewriter, std::span<Value* const> values);

}  // namespace torchlink::optimizer

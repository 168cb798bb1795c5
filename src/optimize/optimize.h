#pragma once

#include <memory>

#include "torchlink/precision.h"

namespace torch::jit {
struct Graph;
}

namespace torchlink {

/// What a graph is rewritten for.
struct Target {
  bool isCpu = true;
  Precision precision = Precision::Float32;
};

/// Returns whether a kind of device computes faster in a precision than in float32.
bool gainsBy(Target target);

/// Rewrites a frozen graph for speed, keeping its inputs, its outputs and its checks. Returns
/// whether any layer now has a narrow precision, which must be one that the device can compute in.
///
/// In a frozen graph the weights that never change are constants. The graph holds the only
/// reference to most of them, so a weight that a pass replaces is freed.
bool optimize(const std::shared_ptr<torch::jit::Graph>& graph, Target target = {});

}  // namespace torchlink

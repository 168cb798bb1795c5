#pragma once

#include <memory>

namespace torch::jit {
struct Graph;
}

namespace torchlink {

/// Rewrites a frozen graph for speed on the CPU, keeping its inputs, its outputs and its checks.
/// In a frozen graph the weights that never change are constants. The graph holds the only
/// reference to most of them, so a weight that a pass replaces is freed.
void optimize(const std::shared_ptr<torch::jit::Graph>& graph);

}  // namespace torchlink

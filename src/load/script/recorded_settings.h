#pragma once

// Tracing writes the training mode and the device of its one run into the graphs, as constants.

#include <torch/csrc/jit/api/module.h>

#include <memory>
#include <vector>

namespace torchlink {

using Graphs = std::vector<std::shared_ptr<torch::jit::Graph>>;

/// Returns the graph of every function and method that came from the module's file.
Graphs graphsOf(const torch::jit::Module& module);

/// Does what `model.eval()` before saving would have done.
void switchToEvaluation(torch::jit::Module& module, const Graphs& graphs);

/// Makes the graphs create their tensors on `device`.
void moveRecordedDevices(const Graphs& graphs, c10::Device device);

}  // namespace torchlink

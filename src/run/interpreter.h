#pragma once

#include <functional>
#include <memory>

#include "load/model.h"

namespace torchlink {

/// Returns a function that replaces a graph's inputs on a stack by its outputs, and passes
/// checkpoints on the way. It is libtorch's plain interpreter: unlike the profiling executor it
/// never stalls to recompile, and it keeps the graph's assertions. A failure's first line is its
/// cause, and the model's traceback follows.
std::function<void(Stack&)> interpreterFor(const std::shared_ptr<torch::jit::Graph>& graph);

}  // namespace torchlink

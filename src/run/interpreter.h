#pragma once

#include <functional>

#include "load/model.h"

namespace torchlink {

/// Returns a function that replaces a method's inputs on a stack by its outputs, and passes
/// checkpoints on the way. It is libtorch's plain interpreter: unlike the profiling executor it
/// never stalls to recompile, and it keeps the graph's assertions. A failure's first line is its
/// cause, and the model's traceback follows.
std::function<void(Stack&)> interpreterFor(const Method& method);

}  // namespace torchlink

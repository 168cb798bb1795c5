#pragma once

#include "load/model.h"

namespace torchlink {

/// Throws a Model error if a graph has an operator that reads or writes files. This must come
/// before any pass, since folding constants runs operators.
void refuseFileOperators(torch::jit::Graph& graph);

}  // namespace torchlink

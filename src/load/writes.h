#pragma once

#include <vector>

#include "load/model.h"

namespace torchlink {

/// Returns, for each input of a graph, whether running the graph may change it or anything that it
/// holds. It errs towards yes.
///
/// libtorch's AliasDb cannot tell this: it takes all inputs to alias each other and everything that
/// was ever put in a list.
std::vector<bool> writtenInputs(torch::jit::Graph& graph);

}  // namespace torchlink

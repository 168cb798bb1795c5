#pragma once

#include <string_view>

#include "load/model.h"

namespace torchlink {

/// Throws a Model error if a graph has an operator that reads or writes files. This must come
/// before any pass, since folding constants runs operators.
void refuseFileOperators(torch::jit::Graph& graph);

/// The same for TorchScript's source as PyTorch writes it, which runs in part as it is compiled.
/// It does not find a call that was spelled another way by hand.
void refuseFileOperators(std::string_view script);

}  // namespace torchlink

#pragma once

#include <torch/csrc/jit/runtime/operator.h>

#include <string>
#include <utility>

namespace torchlink {

/// Registers an operator that no pass may move or remove, and returns the kind of its nodes.
inline c10::Symbol registerSideEffect(const std::string& schema, torch::jit::Operation operation) {
  torch::jit::registerOperator(
      torch::jit::Operator(schema, std::move(operation), c10::AliasAnalysisKind::CONSERVATIVE));
  return c10::Symbol::fromQualString(schema.substr(0, schema.find('(')));
}

}  // namespace torchlink

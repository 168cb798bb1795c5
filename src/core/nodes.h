#pragma once

#include <torch/csrc/jit/ir/ir.h>

namespace torchlink {

/// Visits each node of a block in order, those of nested blocks and subgraphs included. The visitor
/// may change a node's inputs and insert nodes before it.
template <class Visit>
void forEachNode(torch::jit::Block& block, const Visit& visit) {
  for (torch::jit::Node* node : block.nodes()) {
    visit(*node);
    for (torch::jit::Block* nested : node->blocks()) {
      forEachNode(*nested, visit);
    }
    if (node->hasAttribute(c10::attr::Subgraph)) {
      forEachNode(*node->g(c10::attr::Subgraph)->block(), visit);
    }
  }
}

/// Returns whether any node that forEachNode visits passes a test.
template <class Test>
bool anyNode(torch::jit::Block& block, const Test& test) {
  bool found = false;
  forEachNode(block, [&](torch::jit::Node& node) { found = found || test(node); });
  return found;
}

}  // namespace torchlink

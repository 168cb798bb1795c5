#include "load/freeze.h"

#include <torch/csrc/jit/ir/ir.h>

#include <unordered_set>

#include "load/writes.h"

namespace torchlink {
namespace {

const c10::StorageImpl* storageOf(const c10::IValue& state) {
  return state.toTensor().storage().unsafeGetStorageImpl();
}

}  // namespace

void freezeWeights(std::vector<Method>& methods) {
  // By storage, since a write to one tensor changes those tied to it, in other programs too.
  std::unordered_set<const c10::StorageImpl*> changing;
  for (const Method& method : methods) {
    const std::vector<bool> written = writtenInputs(*method.graph);
    for (std::size_t i = 0; i < method.state.size(); ++i) {
      if (written[i]) {
        changing.insert(storageOf(method.state[i]));
      }
    }
  }
  for (Method& method : methods) {
    torch::jit::Graph& graph = *method.graph;
    for (std::size_t i = method.state.size(); i-- > 0;) {
      if (!changing.contains(storageOf(method.state[i]))) {
        const torch::jit::WithInsertPoint atStart(graph.nodes().front());
        graph.inputs()[i]->replaceAllUsesWith(graph.insertConstant(method.state[i]));
        graph.eraseInput(i);
        method.state.erase(method.state.begin() + static_cast<std::ptrdiff_t>(i));
      }
    }
  }
}

}  // namespace torchlink

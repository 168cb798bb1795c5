#include "load/script/recorded_settings.h"

#include <torch/csrc/jit/api/function_impl.h>

#include <algorithm>

#include "core/nodes.h"

namespace torchlink {
namespace {

namespace jit = torch::jit;

template <class Visit>
void forEachNodeOf(const Graphs& graphs, const Visit& visit) {
  for (const auto& graph : graphs) {
    forEachNode(*graph->block(), visit);
  }
}

// A scripted module asks for its mode as it runs; a traced one never does.
bool readsMode(const Graphs& graphs) {
  bool found = false;
  forEachNodeOf(graphs, [&](const jit::Node& node) {
    found |= node.kind() == c10::prim::GetAttr && node.s(c10::attr::name) == "training";
  });
  return found;
}

void setArgument(jit::Node& node, const char* name, const c10::IValue& value) {
  if (const auto index = node.schema().argumentIndexWithName(name)) {
    const jit::WithInsertPoint before(&node);
    node.replaceInput(*index, node.owningGraph()->insertConstant(value));
  }
}

void leaveTraining(jit::Node& node) {
  if (node.maybeSchema() == nullptr) {
    return;
  }
  setArgument(node, "train", false);
  setArgument(node, "dropout_p", 0.0);
  // Without running statistics, normalization uses the batch's own in both modes.
  const auto mean = node.schema().argumentIndexWithName("running_mean");
  if (!mean || !node.input(*mean)->mustBeNone()) {
    setArgument(node, "training", false);
    setArgument(node, "use_input_stats", false);
  }
}

}  // namespace

Graphs graphsOf(const jit::Module& module) {
  Graphs graphs;
  for (jit::Function* function : module._ivalue()->compilation_unit()->get_functions()) {
    if (function->isGraphFunction()) {
      graphs.push_back(jit::toGraphFunction(*function).graph());
    }
  }
  return graphs;
}

void switchToEvaluation(jit::Module& module, const Graphs& graphs) {
  bool training = false;
  for (jit::Module each : module.modules()) {
    if (each.hasattr("training")) {
      training |= each.attr("training").toBool();
      each.setattr("training", false);
    }
  }
  if (training && !readsMode(graphs)) {
    forEachNodeOf(graphs, leaveTraining);
  }
}

void moveRecordedDevices(const Graphs& graphs, c10::Device device) {
  forEachNodeOf(graphs, [&](jit::Node& node) {
    const bool isConstant = node.kind() == c10::prim::Constant &&
                            node.output()->type()->kind() == c10::TypeKind::DeviceObjType;
    if (isConstant) {
      node.s_(c10::attr::value, device.str());
    } else if (node.kind() == c10::aten::device) {
      const jit::WithInsertPoint before(&node);
      node.output()->replaceAllUsesWith(node.owningGraph()->insertConstant(device));
    }
  });
}

}  // namespace torchlink

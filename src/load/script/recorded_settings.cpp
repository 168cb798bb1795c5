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

bool isAttribute(const jit::Node& node, c10::Symbol access, std::string_view name) {
  return node.kind() == access && node.s(c10::attr::name) == name;
}

bool accessesMode(const Graphs& graphs, c10::Symbol access) {
  const auto accesses = [&](const jit::Node& node) {
    return isAttribute(node, access, "training");
  };
  return std::ranges::any_of(graphs,
                             [&](const auto& graph) { return anyNode(*graph->block(), accesses); });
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
  if (node.kind() == c10::aten::add_ &&
      isAttribute(*node.input(0)->node(), c10::prim::GetAttr, "num_batches_tracked")) {
    const jit::WithInsertPoint before(&node);
    node.replaceInput(0, node.owningGraph()->insert(c10::aten::clone, {node.input(0)}));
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
  for (jit::Module each : module.modules()) {
    if (!each.hasattr("training") || !each.attr("training").toBool()) {
      continue;
    }
    each.setattr("training", false);
    Graphs own;
    std::ranges::transform(each.get_methods(), std::back_inserter(own), &jit::Method::graph);
    // A scripted module asks for its mode as it runs; a traced one never does.
    if (!accessesMode(own, c10::prim::GetAttr)) {
      forEachNodeOf(own, leaveTraining);
    }
  }
  // The branches for training write to buffers, which would make the model seem to have state.
  if (!accessesMode(graphs, c10::prim::SetAttr)) {
    forEachNodeOf(graphs, [](jit::Node& node) {
      if (isAttribute(node, c10::prim::GetAttr, "training") && node.input()->type()->is_module()) {
        const jit::WithInsertPoint before(&node);
        node.output()->replaceAllUsesWith(node.owningGraph()->insertConstant(false));
      }
    });
  }
}

void moveRecordedDevices(const Graphs& graphs, c10::Device device) {
  forEachNodeOf(graphs, [&](jit::Node& node) {
    // A script that compares a device with a literal means the literal.
    if (node.kind() == c10::aten::eq || node.kind() == c10::aten::ne) {
      return;
    }
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      const c10::Symbol maker = node.input(i)->node()->kind();
      if (node.input(i)->type()->kind() == c10::TypeKind::DeviceObjType &&
          (maker == c10::prim::Constant || maker == c10::aten::device)) {
        const jit::WithInsertPoint before(&node);
        node.replaceInput(i, node.owningGraph()->insertConstant(device));
      }
    }
  });
}

}  // namespace torchlink

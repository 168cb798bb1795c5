#include "load/script/reader.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/frontend/error_report.h>
#include <torch/csrc/jit/passes/constant_propagation.h>
#include <torch/csrc/jit/passes/freeze_module.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>

#include <algorithm>
#include <regex>
#include <set>

#include "core/errors.h"
#include "core/nodes.h"
#include "load/file_operators.h"
#include "load/formats.h"
#include "load/script/convention.h"
#include "load/script/forks.h"
#include "load/script/recorded_settings.h"

namespace torchlink {
namespace {

namespace jit = torch::jit;

// The compiler stops at the first operator that it lacks, so look for all in the saved source.
std::set<std::string> unknownOperators(const Archive& archive) {
  const std::regex call(R"(\bops\.(\w{1,200})\.(\w{1,200})\()");
  std::set<std::string> names;
  for (const std::string& record : archive.records()) {
    const std::string source = record.ends_with(".py") ? archive.text(record) : "";
    for (std::sregex_iterator use(source.begin(), source.end(), call), end; use != end; ++use) {
      const std::string name = use->format("$1::$2");
      if (jit::getAllOperatorsFor(c10::Symbol::fromQualString(name)).empty()) {
        names.insert(name);
      }
    }
  }
  return names;
}

jit::Module compile(const Archive& archive, c10::Device device) {
  try {
    return jit::load(archive.input(), device);
  } catch (const jit::ErrorReport& report) {
    if (const std::set<std::string> unknown = unknownOperators(archive); !unknown.empty()) {
      fail(ErrorKind::Model,
           "the model uses operators that libtorch does not have: ", c10::Join(", ", unknown),
           "; load their library first with Torchlink.loadLibrary");
    }
    const std::string_view cause = report.what();
    fail(ErrorKind::Model, "the model's TorchScript does not compile: ",
         cause.substr(std::min(cause.find_first_not_of('\n'), cause.size())));
  }
}

std::vector<std::string> methodNames(const jit::Module& module) {
  std::vector<std::string> names;
  for (const jit::Method& method : module.get_methods()) {
    if (method.name() != "__getstate__" && method.name() != "__setstate__") {
      names.push_back(method.name());
    }
  }
  if (names.empty()) {
    fail(ErrorKind::Model, "the TorchScript module has no methods; ", howToExport);
  }
  std::ranges::stable_partition(names, [](const std::string& name) { return name == "forward"; });
  return names;
}

jit::Module frozen(const jit::Module& module, const std::vector<std::string>& methods) {
  try {
    return jit::freeze_module(module, methods);
  } catch (const c10::Error&) {
    // Some valid modules cannot be frozen, such as one that picks a submodule by a run-time index.
    return module;
  }
}

bool stillCalls(const Method& method) {
  return anyNode(*method.graph->block(), [](const jit::Node& node) {
    return node.kind() == c10::prim::CallMethod || node.kind() == c10::prim::CallFunction;
  });
}

// Any of the file's functions may stand behind an interface.
Graphs prepareCallees(const jit::Module& module, const std::vector<Method>& methods) {
  Graphs callees = graphsOf(module);
  std::erase_if(callees, [&](const auto& graph) {
    return std::ranges::count(methods, graph, &Method::graph) > 0;
  });
  std::ranges::for_each(callees, [](const auto& graph) { inlineForks(*graph); });
  // Inlining left a copy in each function that it used, and a call would run that copy.
  for (jit::Function* function : module._ivalue()->compilation_unit()->get_functions()) {
    if (jit::GraphFunction* inScript = jit::tryToGraphFunction(*function)) {
      inScript->clear_optimized_graphs();
    }
  }
  return callees;
}

}  // namespace

std::vector<Method> readScript(const Archive& archive, const LoadSettings& settings) {
  // With this off, freezing leaves calls to submodules behind.
  const jit::GraphOptimizerEnabledGuard inlineCalls(true);
  for (const std::string& record : archive.records()) {
    if (!settings.allowNativeCode && record.starts_with("code/") && record.ends_with(".py")) {
      refuseFileOperators(archive.text(record));
    }
  }
  jit::Module module = compile(archive, settings.device);
  const Graphs graphs = graphsOf(module);
  if (!settings.allowNativeCode) {
    std::ranges::for_each(graphs, [](const auto& graph) { refuseFileOperators(*graph); });
  }
  switchToEvaluation(module, graphs);
  moveRecordedDevices(graphs, settings.device);

  const std::vector<std::string> names = methodNames(module);
  const jit::Module runnable = settings.freeze ? frozen(module, names) : module;
  std::vector<Method> methods;
  for (const std::string& name : names) {
    // The compilation unit outlives the load, and a frozen graph in it holds the weights. So that
    // graph, which nothing calls, is the one to rewrite: a copy would leave them all in memory.
    const std::shared_ptr<jit::Graph> own = runnable.get_method(name).graph();
    const bool isFrozen = runnable._ivalue() != module._ivalue();
    std::shared_ptr<jit::Graph> graph = isFrozen ? own : own->copy();
    do {
      jit::Inline(*graph);
    } while (inlineForks(*graph));
    jit::ConstantPropagationImmutableTypes(graph);  // Drops the branches for training.
    Method& method = methods.emplace_back();
    method.name = name;
    method.convention = scriptConvention(module.get_method(name).function().getSchema(),
                                         module._ivalue()->compilation_unit());
    method.graph = graph;
    // A graph that no longer reads the module lets go of it, and so of the unpacked weights.
    if (graph->inputs().front()->hasUses()) {
      method.state.emplace_back(runnable._ivalue());
    } else {
      graph->eraseInput(0);
    }
  }
  if (std::ranges::any_of(methods, stillCalls)) {
    methods.front().callees = prepareCallees(runnable, methods);
  }
  return methods;
}

}  // namespace torchlink

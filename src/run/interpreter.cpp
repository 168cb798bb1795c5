#include "run/interpreter.h"

#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/runtime/interpreter.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <string>
#include <string_view>
#include <utility>

#include "core/errors.h"
#include "core/nodes.h"
#include "core/side_effects.h"
#include "run/checkpoints.h"

namespace torchlink {
namespace {

// What a script raised. The interpreter's report has it only up to the first NUL.
thread_local std::string raised;

void noteRaisedMessages(torch::jit::Graph& graph) {
  static const c10::Symbol kind =
      registerSideEffect("torchlink::note_raised(str message) -> ()",
                         [](Stack& stack) { raised = torch::jit::pop(stack).toStringRef(); });
  forEachNode(*graph.block(), [&](torch::jit::Node& node) {
    if (node.kind() == c10::prim::RaiseException) {
      graph.create(kind, {node.input(0)}, 0)->insertBefore(&node);
    }
  });
}

void instrument(torch::jit::Graph& graph) {
  addCheckpoints(graph);
  noteRaisedMessages(graph);
}

// Returns the node that takes exactly the graph's inputs and gives its outputs, if it is the only
// one.
const torch::jit::Node* soleOperator(const torch::jit::Graph& graph) {
  const torch::jit::Node* node = graph.nodes().front();
  // An operator that is made for its node needs none of the interpreter's conventions.
  const bool sole = node->next() == graph.return_node() && !node->kind().is_prim() &&
                    node->maybeOperator() != nullptr && !node->getOperator().hasOperation() &&
                    node->inputs() == graph.inputs() && node->outputs() == graph.outputs();
  return sole ? node : nullptr;
}

// The interpreter writes a heading, a traceback, and last "SomeError: the cause".
[[noreturn]] void failWithCauseFirst(std::string_view report) {
  constexpr std::string_view mark = "<--- HERE\n";
  const std::size_t lastFrame = report.rfind(mark);
  std::size_t line = report.find('\n', lastFrame == std::string_view::npos ? 0 : lastFrame);
  std::size_t cause = std::string_view::npos;
  while (line != std::string_view::npos && cause == std::string_view::npos) {
    const std::size_t nameEnd = report.find_first_of(" :\n(", line + 1);
    const bool isLabel = nameEnd != std::string_view::npos && nameEnd > line + 1 &&
                         report.substr(nameEnd).starts_with(": ");
    if (isLabel) {
      cause = nameEnd + 2;
    } else {
      line = report.find('\n', line + 1);
    }
  }
  const bool outOfMemory = report.find("DefaultCPUAllocator") != std::string_view::npos ||
                           report.ends_with("std::bad_alloc\n") ||
                           report.find("CUDA out of memory") != std::string_view::npos;
  const ErrorKind kind = outOfMemory ? ErrorKind::OutOfMemory : ErrorKind::Model;
  if (cause == std::string_view::npos) {
    fail(kind, report);
  }
  const std::string whole = std::exchange(raised, {});
  const std::string_view reported = report.substr(cause, report.find_last_not_of('\n') + 1 - cause);
  const bool hasTraceback = lastFrame != std::string_view::npos;
  fail(kind, whole.empty() ? reported : whole, hasTraceback ? "\n" : "",
       hasTraceback ? report.substr(0, line) : "");
}

// Calls through an interface cannot be inlined, and would start the profiling executor. libtorch's
// guard for that allocates in its destructor, where a failure would end the process.
void runPlainly(const torch::jit::Code& code, Stack& stack) {
  const bool optimized = torch::jit::getGraphExecutorOptimize();
  try {
    torch::jit::setGraphExecutorOptimize(false);
    torch::jit::InterpreterState(code).run(stack);
  } catch (...) {
    torch::jit::setGraphExecutorOptimize(optimized);
    throw;
  }
  torch::jit::setGraphExecutorOptimize(optimized);
}

template <class Run>
std::function<void(Stack&)> reporting(Run run) {
  return [run = std::move(run)](Stack& stack) mutable {
    try {
      run(stack);
    } catch (const c10::Error& error) {
      failWithCauseFirst(error.what_without_backtrace());
    } catch (const std::runtime_error& error) {
      failWithCauseFirst(error.what());
    }
  };
}

}  // namespace

std::function<void(Stack&)> interpreterFor(const Method& method) {
  for (const auto& callee : method.callees) {
    instrument(*callee);
  }
  const std::shared_ptr<torch::jit::Graph>& graph = method.graph;
  // Setting the interpreter up would take a fifth of a call to a small model that is one node.
  if (const torch::jit::Node* node = soleOperator(*graph)) {
    return reporting([name = node->kind(), operation = node->getOperation()](Stack& stack) mutable {
      checkpoint(name);
      operation(stack);
    });
  }
  instrument(*graph);
  return reporting(
      [code = torch::jit::Code(graph, "model")](Stack& stack) { runPlainly(code, stack); });
}

}  // namespace torchlink

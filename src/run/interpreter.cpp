#include "run/interpreter.h"

#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include <string_view>

#include "core/errors.h"

namespace torchlink {
namespace {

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
  // An exported graph has no source, and so no frames.
  fail(kind, report.substr(cause, report.find_last_not_of('\n') + 1 - cause),
       lastFrame == std::string_view::npos ? "" : "\n",
       lastFrame == std::string_view::npos ? "" : report.substr(0, line));
}

}  // namespace

std::function<void(Stack&)> interpreterFor(const std::shared_ptr<torch::jit::Graph>& graph) {
  return [code = torch::jit::Code(graph, "model")](Stack& stack) {
    // Calls through an interface cannot be inlined, and would start the profiling executor.
    const torch::jit::GraphOptimizerEnabledGuard plain(false);
    try {
      torch::jit::InterpreterState(code).run(stack);
    } catch (const c10::Error& error) {
      failWithCauseFirst(error.what_without_backtrace());
    } catch (const std::runtime_error& error) {
      failWithCauseFirst(error.what());
    }
  };
}

}  // namespace torchlink

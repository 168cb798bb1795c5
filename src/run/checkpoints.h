#pragma once

// libtorch's interpreter cannot be observed or stopped from outside. So a checkpoint node stands
// before each operator on tensors and in each loop, and reports to the running thread's watcher.

#include <ATen/core/symbol.h>

#include <chrono>
#include <optional>

#include "load/model.h"

namespace torchlink {

using OperatorName = std::optional<c10::Symbol>;
using Clock = std::chrono::steady_clock;

class Watcher {
 public:
  virtual ~Watcher() = default;

  /// Called before each operator, and with no name after the last. Throws to stop the run.
  virtual void reach(OperatorName name) = 0;

  /// Called now and then on the caller's thread while another one does the run. Must not throw.
  virtual void whileWaiting() {}
};

void addCheckpoints(torch::jit::Graph& graph);

/// Makes a watcher, which may be null, the current thread's for a scope.
class Watching {
 public:
  explicit Watching(Watcher* watcher);
  ~Watching();
  Watching(const Watching&) = delete;
  Watching& operator=(const Watching&) = delete;

 private:
  Watcher* outer_;
};

/// Reports an operator that is not part of a graph.
void checkpoint(OperatorName name);

}  // namespace torchlink

#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/threads.h"
#include "load/model.h"
#include "run/checkpoints.h"
#include "torchlink/precision.h"

namespace torchlink {

/// What the methods of one file have in common.
struct Runtime {
  c10::Device device = c10::kCPU;
  int maxThreads = 0;
  /// The narrowest that any layer has.
  Precision precision = Precision::Float32;
  /// About how many weights the file holds.
  std::int64_t weights = 0;
  /// Whether any method changes the model's state. If so, calls must take turns.
  bool stateful = false;
};

/// Runs one method, for any number of threads at once, and keeps the caller's memory and the
/// model's apart.
class Executor {
 public:
  /// Sets `runtime->stateful` if the method changes the model's state.
  Executor(Method method, const std::shared_ptr<Runtime>& runtime);

  const std::string& name() const { return name_; }
  Signature signature() const { return convention_->signature(); }
  Value sample(const Value& sizes) const { return convention_->sample(sizes); }
  Precision precision() const { return runtime_->precision; }

  bool changesInputs() const;

  // The messages of what these throw do not yet name the method.

  /// Checks a call's arguments and returns them as the graph's inputs.
  Stack bind(const Arguments& arguments) const;
  Demand demandOf(const Stack& inputs) const;
  /// `watcher` may be null.
  Value run(Stack inputs, Demand demand, Watcher* watcher) const;

 private:
  using WriteBacks = std::vector<std::pair<at::Tensor, at::Tensor>>;

  void runProgram(Stack& stack) const;
  at::Tensor admit(at::Tensor tensor, std::size_t input, WriteBacks& writeBacks) const;
  bool belongsToModel(const at::Tensor& tensor) const;

  std::string name_;
  std::shared_ptr<const Convention> convention_;
  std::shared_ptr<const Runtime> runtime_;
  Stack state_;
  std::function<void(Stack&)> program_;
  std::vector<bool> writesInput_;
  std::unordered_set<const c10::StorageImpl*> ownStorages_;
};

}  // namespace torchlink

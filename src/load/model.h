#pragma once

// What every reader gives, whatever the file's format.

#include <ATen/core/ivalue.h>
#include <c10/core/Device.h>

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "load/arguments.h"
#include "torchlink/signature.h"
#include "torchlink/value.h"

namespace torch::jit {
struct Graph;
}

namespace torchlink {

using Stack = std::vector<c10::IValue>;

/// How a method's arguments become its graph's inputs, and its graph's outputs a result.
/// Any number of threads use one at once.
class Convention {
 public:
  virtual ~Convention() = default;

  /// Checks the arguments and appends one input for each that the graph takes after its state.
  /// The message of what it throws names the input, what was expected and what came; the caller
  /// puts the method's name before it.
  virtual void bind(const Arguments& arguments, Stack& inputs) const = 0;

  /// Builds the result from the graph's outputs.
  virtual Value result(Stack& outputs) const = 0;

  virtual Signature signature() const = 0;

  /// Makes up arguments by name, as Module::sampleInputs does. `sizes` is a dict.
  virtual Value sample(const Value& sizes) const = 0;

  /// Returns the dimensions of the tensor at an input, from the outermost in memory to the
  /// innermost, as the graph expects them. Empty means row-major.
  virtual std::span<const std::int64_t> dimOrder(std::size_t /*input*/) const { return {}; }
};

struct LoadSettings {
  c10::Device device = c10::kCPU;
  /// Whether to turn the weights that never change into constants of the graphs.
  bool freeze = true;
  bool allowNativeCode = false;
  /// If false, a compiled package is only described: its methods have no code.
  bool runnable = true;
};

struct Method {
  std::string name;
  std::shared_ptr<const Convention> convention;
  /// Takes `state`, then what the convention binds. Null if the method is `compiled`.
  std::shared_ptr<torch::jit::Graph> graph;
  /// What a TorchScript file's graphs may call through an interface, which cannot be inlined. The
  /// methods share these, and only the first lists them.
  std::vector<std::shared_ptr<torch::jit::Graph>> callees;
  /// The graph's leading inputs: an export's weights, buffers and constants, or a TorchScript
  /// module itself. The graph may change them in place.
  Stack state;
  /// Replaces the inputs on a stack by the outputs.
  std::function<void(Stack&)> compiled;
  /// What `compiled` may change: each of its inputs, and its own buffers.
  std::vector<bool> compiledWritesInput;
  bool compiledWritesState = false;
  /// How many numbers `compiled` holds.
  std::int64_t compiledParameters = 0;
};

struct Model {
  std::string format;
  /// The method that a call runs by default comes first.
  std::vector<Method> methods;
  std::map<std::string, Bytes, std::less<>> extraFiles;
};

}  // namespace torchlink

#pragma once

// A step is a node that runs our kernels. It owns its weights, and gives what the operators that it
// replaced would give: on inputs that its kernel cannot take, it calls those operators.

#include <ATen/core/ivalue.h>
#include <torch/csrc/jit/ir/ir.h>

#include <memory>
#include <vector>

#include "kernels/kernels.h"
#include "torchlink/precision.h"

namespace torchlink::optimizer {

using Stack = std::vector<c10::IValue>;

/// Returns the fastest kernels that the processor and ATEN_CPU_CAPABILITY allow, or null.
const kernels::Kernels* bestKernels();

/// Passes may change a step; once the graph runs, any number of threads share it.
class Step {
 public:
  Step();
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step();

  /// Replaces the node's inputs by its outputs, which are tensors.
  virtual void run(Stack& stack) const = 0;

  /// Returns whether its outputs are in new memory.
  virtual bool isFresh() const { return true; }

  /// Returns whether each row of its one output, along the last dimension, depends only on the same
  /// row of its one or two inputs.
  virtual bool isRowWise() const { return false; }
};

inline void replaceInputs(Stack& stack, std::size_t count, at::Tensor output) {
  stack.resize(stack.size() - count + 1);
  stack.back() = std::move(output);
}

/// Inserts a node of the kind tuned::<name>, which takes its source range from `before`. A narrow
/// precision is added to the name, as in tuned::linear_int8.
torch::jit::Node* insertStep(const char* name, std::shared_ptr<Step> step,
                             at::ArrayRef<torch::jit::Value*> inputs, torch::jit::Node* before,
                             std::size_t outputs = 1, Precision precision = Precision::Float32);

void setStep(torch::jit::Node* node, std::shared_ptr<Step> step);

bool isStep(const torch::jit::Node* node);

/// Returns a node's step, or null.
std::shared_ptr<Step> stepOf(const torch::jit::Node* node);

template <class T>
T* stepAs(const torch::jit::Node* node) {
  return dynamic_cast<T*>(stepOf(node).get());
}

}  // namespace torchlink::optimizer

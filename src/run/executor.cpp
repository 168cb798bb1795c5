#include "run/executor.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_permuted.h>

#include <algorithm>

#include "core/aten.h"
#include "load/writes.h"
#include "run/interpreter.h"
#include "run/streams.h"
#include "run/tensors.h"

namespace torchlink {
namespace {

bool isDense(const at::Tensor& tensor, at::IntArrayRef dimOrder) {
  return dimOrder.empty() ? tensor.is_contiguous() : tensor.permute(dimOrder).is_contiguous();
}

at::Tensor denseCopy(const at::Tensor& tensor, at::IntArrayRef dimOrder, c10::Device device) {
  const at::TensorOptions options = tensor.options().device(device);
  const at::Tensor copy = dimOrder.empty() ? at::empty(tensor.sizes(), options)
                                           : at::empty_permuted(tensor.sizes(), dimOrder, options);
  return copy.copy_(tensor);
}

// TorchScript records no dtypes, so NumPy's default one is found out only by an operator.
void blameFloat64(const Error& error) {
  const std::string_view message = error.message();
  const std::string_view cause = message.substr(0, message.find('\n'));
  if (cause.find("ouble") != std::string_view::npos ||
      cause.find("float64") != std::string_view::npos) {
    fail(ErrorKind::WrongType, "an input has dtype float64, which the model does not take; ",
         "convert it first, with Tensor.to or NumPy's astype: ", message);
  }
}

}  // namespace

Executor::Executor(Method method, const std::shared_ptr<Runtime>& runtime)
    : name_(std::move(method.name)),
      convention_(std::move(method.convention)),
      runtime_(runtime),
      state_(method.state) {
  if (!method.graph) {
    program_ = [compiled = std::move(method.compiled),
                name = c10::Symbol::fromQualString("compiled::program")](Stack& stack) {
      checkpoint(name);
      compiled(stack);
    };
    writesInput_ = std::move(method.compiledWritesInput);
    runtime->stateful |= method.compiledWritesState;
    return;
  }
  const std::vector<bool> written = writtenInputs(*method.graph);
  const auto firstInput = written.begin() + std::ssize(state_);
  runtime->stateful |= std::find(written.begin(), firstInput, true) != firstInput;
  writesInput_.assign(firstInput, written.end());

  forEachOwnTensor(method, [this](const at::Tensor& tensor) {
    if (tensor.has_storage()) {
      ownStorages_.insert(tensor.storage().unsafeGetStorageImpl());
    }
  });
  program_ = interpreterFor(method);
}

bool Executor::changesInputs() const { return std::ranges::count(writesInput_, true) > 0; }

Stack Executor::bind(const Arguments& arguments) const {
  if (arguments.keywords.kind() != ValueKind::None &&
      arguments.keywords.kind() != ValueKind::Dict) {
    fail(ErrorKind::WrongType, "the named inputs are ", nameOf(arguments.keywords.kind()),
         ", expected a dict");
  }
  Stack inputs;
  inputs.reserve(state_.size() + writesInput_.size() + 8);
  convention_->bind(arguments, inputs);
  return inputs;
}

Value Executor::run(Stack inputs, Demand demand, Watcher* watcher) const {
  const auto wait = [watcher] { watcher->whileWaiting(); };
  if (watcher != nullptr) {
    demand.whileWaiting = wait;
  }
  Value result;
  runBounded(demand, [&] {
    const Watching watching(watcher);
    if (runtime_->device.is_cpu()) {
      runProgram(inputs);
    } else {
      runOnOwnStream(runtime_->device, inputs, [&] { runProgram(inputs); });
    }
    result = convention_->result(inputs);
  });
  return result;
}

// Counts one use of each weight for each row of input: a token, a line of pixels, a feature vector.
// Sizes alone decide, never timings, so that the same call takes the same path each time.
Demand Executor::demandOf(const Stack& inputs) const {
  if (!runtime_->device.is_cpu()) {
    return {};
  }
  double elements = 0;
  double rows = 8;  // Fewer rows take as long: reading the weights is the cost.
  for (const c10::IValue& input : inputs) {
    forEachTensor(input, [&](const at::Tensor& tensor) {
      const bool hasFeatures = tensor.is_floating_point() && tensor.dim() > 0;
      const std::int64_t width =
          hasFeatures ? std::clamp<std::int64_t>(tensor.size(-1), 1, 256) : 1;
      elements += static_cast<double>(tensor.numel());
      rows = std::max(rows, static_cast<double>(tensor.numel()) / static_cast<double>(width));
    });
  }
  const double work = elements + (static_cast<double>(runtime_->weights) * rows / 32);
  return {static_cast<std::int64_t>(std::min(work, 1e18)), runtime_->maxThreads};
}

void Executor::runProgram(Stack& stack) const {
  WriteBacks writeBacks;
  bool tookFloat64 = false;
  for (std::size_t i = 0; i < stack.size(); ++i) {
    replaceTensors(stack[i], [&](at::Tensor given) {
      tookFloat64 |= given.scalar_type() == at::kDouble;
      return admit(std::move(given), i, writeBacks);
    });
  }
  stack.insert(stack.begin(), state_.begin(), state_.end());
  try {
    program_(stack);
  } catch (const Error& error) {
    if (tookFloat64) {
      blameFloat64(error);
    }
    throw;
  }
  checkpoint(std::nullopt);
  for (const auto& [given, changed] : writeBacks) {
    given.copy_(changed);
  }
  for (c10::IValue& output : stack) {
    replaceTensors(output, [this](at::Tensor tensor) {
      return belongsToModel(tensor) ? tensor.clone() : std::move(tensor);
    });
  }
}

// Graphs take views that hold only for the layout they were recorded with, so any other is copied.
// So is whatever a model with state could keep, or could write though it is read-only.
at::Tensor Executor::admit(at::Tensor tensor, std::size_t input, WriteBacks& writeBacks) const {
  const std::span<const std::int64_t> order = convention_->dimOrder(input);
  const at::IntArrayRef dimOrder(order.data(), order.size());
  const bool written = writesInput_[input];
  const bool readOnly = written && isReadOnly(tensor);
  if (tensor.device() == runtime_->device && isDense(tensor, dimOrder) && !readOnly &&
      !runtime_->stateful) {
    // An operator such as t_() changes the shape of the tensor object that it is given.
    return written ? tensor.alias() : std::move(tensor);
  }
  at::Tensor copy = denseCopy(tensor, dimOrder, runtime_->device);
  if (written && !readOnly && at::has_internal_overlap(tensor) != at::MemOverlap::Yes) {
    writeBacks.emplace_back(std::move(tensor), copy.alias());
  }
  return copy;
}

bool Executor::belongsToModel(const at::Tensor& tensor) const {
  // A model with state can replace its tensors, and keep any that it returns.
  return runtime_->stateful ||
         (tensor.has_storage() && ownStorages_.contains(tensor.storage().unsafeGetStorageImpl()));
}

}  // namespace torchlink

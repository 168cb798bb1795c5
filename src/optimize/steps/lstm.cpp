#include "optimize/steps/lstm.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/core/stack.h>

#include <algorithm>

#include "optimize/steps/buffers.h"

namespace torchlink::optimizer {

bool LstmStep::takes(const at::Tensor& input, const std::vector<at::Tensor>& states) const {
  const auto fits = [&](const at::Tensor& state) {
    const at::DimVector sizes{std::ssize(directions_), input.size(batchFirst_ ? 0 : 1), cells()};
    return isPlain(state) && state.sizes() == sizes;
  };
  return isPlain(input) && input.dim() == 3 && input.numel() > 0 &&
         input.size(2) == directions_.front().onInput.weights->depth() && states.size() == 2 &&
         std::ranges::all_of(states, fits);
}

void LstmStep::run(Stack& stack) const {
  const std::vector<at::Tensor> states = torch::jit::pop(stack).toTensorVector();
  const at::Tensor input = torch::jit::pop(stack).toTensor();
  if (!takes(input, states)) {
    fallBack(input, states, stack);
    return;
  }
  const at::Tensor hidden = states[0].clone(at::MemoryFormat::Contiguous);
  const at::Tensor kept = states[1].clone(at::MemoryFormat::Contiguous);
  at::Tensor sequence = (batchFirst_ ? input.transpose(0, 1) : input).contiguous();
  for (std::int64_t first = 0; first < std::ssize(directions_); first += ways_) {
    at::Tensor output = newTensor({sequence.size(0), sequence.size(1), ways_ * cells()});
    for (std::int64_t index = first; index < first + ways_; ++index) {
      sweep(index, sequence, hidden[index], kept[index],
            output.narrow(2, (index - first) * cells(), cells()));
    }
    sequence = std::move(output);
  }
  torch::jit::push(stack, batchFirst_ ? sequence.transpose(0, 1) : sequence, hidden, kept);
}

/// Runs one direction over a sequence of [time, batch, features], and updates its two states.
void LstmStep::sweep(std::int64_t index, const at::Tensor& input, const at::Tensor& hidden,
                     const at::Tensor& kept, const at::Tensor& output) const {
  const auto& [onInput, onState] = directions_[index];
  const std::int64_t length = input.size(0);
  const std::int64_t batch = input.size(1);
  const std::int64_t stepFloats = batch * 4 * cells();
  const c10::DataPtr memory = newScratch((length + 1) * stepFloats);
  auto* gates = static_cast<float*>(memory.get());

  // The input's share of every step's gates is one large product.
  const kernels::Product all = onInput.product(floatsOf(input), gates + stepFloats);
  multiply({&all, 1}, length * batch);

  kernels::Product product = onState.product(floatsOf(hidden), gates);
  kernels::Cells step{gates, kept.mutable_data_ptr<float>(), nullptr, output.stride(1), cells()};
  std::int64_t time = 0;
  for (std::int64_t i = 0; i < length; ++i) {
    time = index % ways_ == 0 ? i : length - 1 - i;
    product.residual = all.output + time * stepFloats;
    multiply({&product, 1}, batch);
    step.output = output.mutable_data_ptr<float>() + time * output.stride(0);
    at::parallel_for(0, batch, at::divup(1024, cells()), [&](std::int64_t begin, std::int64_t end) {
      bestKernels()->updateCells(step, {begin, end});
    });
    product.input = step.output;
    product.inputPitch = step.outputPitch;
  }
  hidden.copy_(output[time]);
}

void LstmStep::fallBack(const at::Tensor& input, const std::vector<at::Tensor>& states,
                        Stack& stack) const {
  std::vector<at::Tensor> parameters;
  for (const auto& [onInput, onState] : directions_) {
    parameters.insert(parameters.end(), {onInput.weights->unpack(), onState.weights->unpack(),
                                         onInput.bias, at::zeros_like(onInput.bias)});
  }
  const auto [output, hidden, kept] =
      at::lstm(input, states, parameters, true, std::ssize(directions_) / ways_, 0, false,
               ways_ == 2, batchFirst_);
  torch::jit::push(stack, output, hidden, kept);
}

}  // namespace torchlink::optimizer

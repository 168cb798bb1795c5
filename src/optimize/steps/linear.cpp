#include "optimize/steps/linear.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <array>

#include "optimize/steps/bfloat16.h"
#include "optimize/steps/buffers.h"

namespace torchlink::optimizer {
namespace {

/// A chain's weights take at most 512 KB, and what passes between its layers is on the stack.
constexpr std::int64_t mostChainWeights = 1 << 17;
constexpr std::int64_t widestChain = 512;
constexpr std::int64_t chainRows = 12;
/// Adding a layer copies the chain, and a longer one would save nothing more.
constexpr std::size_t longestChain = 64;

bool takesRank(const Layer& layer, const at::Tensor& input) {
  return layer.matricesOnly ? input.dim() == 2 : input.dim() > 0;
}

bool takes(const Layer& layer, const at::Tensor& input) {
  return isPlain(input) && takesRank(layer, input) &&
         input.sizes().back() == layer.weights->depth();
}

at::Tensor newOutput(const Layer& layer, const at::Tensor& input) {
  at::DimVector sizes(input.sizes());
  sizes.back() = layer.weights->columns();
  return newTensor(sizes);
}

at::Tensor runWithAten(const Layer& layer, const at::Tensor& input) {
  const at::Tensor weight = layer.weights->unpack();
  if (!layer.matricesOnly) {
    return at::linear(input, weight, layer.bias);
  }
  return layer.bias.defined() ? at::addmm(layer.bias, input, weight.t()) : input.mm(weight.t());
}

void multiplyInInt8(const at::Tensor& input, std::span<const Layer> layers,
                    std::span<kernels::Product> products) {
  const std::int64_t depth = input.sizes().back();
  const std::int64_t rows = input.numel() / depth;
  const std::int64_t words = rows * layers.front().weights->words();
  constexpr std::int64_t scaleFloats = sizeof(kernels::RowScale) / sizeof(float);
  const c10::DataPtr memory = newScratch(words + rows * scaleFloats);
  const kernels::Quantization job{floatsOf(input), depth, static_cast<float*>(memory.get())};
  auto* rowScales = reinterpret_cast<kernels::RowScale*>(job.words + words);
  at::parallel_for(0, rows, at::divup(1 << 12, depth), [&](std::int64_t begin, std::int64_t end) {
    bestKernels()->quantizeInputs(job, {begin, end}, rowScales);
  });
  std::array<kernels::Scales, LinearGroupStep::mostLayers> scales{};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    scales[i] = layers[i].weights->scales(rowScales);
    products[i].input = job.words;
    products[i].scales = &scales[i];
  }
  multiply(products, rows);
}

/// Computes each layer's product on one dense input. The layers have one precision.
void multiplyLayers(const at::Tensor& input, std::span<const Layer> layers,
                    std::span<kernels::Product> products) {
  const Precision precision = layers.front().weights->precision();
  if (input.numel() == 0) {
    return;
  }
  if (precision == Precision::Int8) {
    multiplyInInt8(input, layers, products);
  } else if (layers.front().weights->forAmx().defined()) {
    const at::Tensor rows = narrowed(input).view({-1, input.sizes().back()});
    for (std::size_t i = 0; i < layers.size(); ++i) {
      finish(products[i], multiplyBfloat16(rows, layers[i].weights->forAmx()));
    }
  } else if (precision == Precision::Bfloat16) {
    const at::Tensor words = halvesOf(input, input.sizes().back());
    for (kernels::Product& product : products) {
      product.input = floatsOf(words);
    }
    multiply(products, words.size(0));
  } else {
    multiply(products, input.numel() / input.sizes().back());
  }
}

}  // namespace

std::int64_t LinearStep::weightCount() const {
  std::int64_t count = layer().weights->columns() * layer().weights->depth();
  for (const Layer& each : earlier_) {
    count += each.weights->columns() * each.weights->depth();
  }
  return count;
}

bool LinearStep::prepend(const LinearStep& first) {
  const std::int64_t between = first.layer().weights->columns();
  const bool inFloat32 = first.layer().weights->precision() == Precision::Float32 &&
                         layer().weights->precision() == Precision::Float32;
  if (!inFloat32 || first.residual || !earlier_.empty() || between != layer().weights->depth() ||
      between > widestChain || first.earlier_.size() + 1 >= longestChain ||
      weightCount() + first.weightCount() > mostChainWeights) {
    return false;
  }
  earlier_ = first.earlier_;
  earlier_.push_back(first.layer());
  return true;
}

at::Tensor LinearStep::allocate(const at::Tensor& input) const {
  const bool fits =
      takes(earlier_.empty() ? layer() : earlier_.front(), input) && takesRank(layer(), input) &&
      std::ranges::all_of(earlier_, [&](const Layer& each) { return takesRank(each, input); });
  return fits ? newOutput(layer(), input) : at::Tensor();
}

void LinearStep::compute(const at::Tensor& input, const at::Tensor& output, Ending ending) const {
  const auto dense = input.expect_contiguous();
  const std::int64_t rows = input.numel() / input.sizes().back();
  kernels::Product last = layer().product(floatsOf(*dense), output.mutable_data_ptr<float>());
  last.residual = ending.residual;
  last.activation = ending.activation;
  if (earlier_.empty()) {
    multiplyLayers(*dense, {&layer(), 1}, {&last, 1});
    return;
  }
  const std::int64_t grain = std::max(chainRows, 2 * workPerThread / weightCount());
  at::parallel_for(0, rows, grain, [&](std::int64_t begin, std::int64_t end) {
    runChain(floatsOf(*dense), last, {begin, end});
  });
}

void LinearStep::runChain(const float* input, const kernels::Product& last,
                          kernels::Range rows) const {
  const kernels::Kernels& isa = *bestKernels();
  alignas(64) float between[2][chainRows * widestChain];
  for (std::int64_t row = rows.begin; row < rows.end; row += chainRows) {
    const kernels::Range block{0, std::min(chainRows, rows.end - row)};
    const float* from = input + row * earlier_.front().weights->depth();
    for (std::size_t i = 0; i < earlier_.size(); ++i) {
      float* to = between[i % 2];
      isa.multiply(earlier_[i].product(from, to), block, {0, earlier_[i].weights->panels()});
      from = to;
    }
    kernels::Product product = last;
    product.input = from;
    product.output += row * last.outputPitch;
    if (product.residual != nullptr) {
      product.residual += row * last.outputPitch;
    }
    isa.multiply(product, block, {0, layer().weights->panels()});
  }
}

at::Tensor LinearStep::fallBack(const at::Tensor& input) const {
  at::Tensor value = input;
  for (const Layer& each : earlier_) {
    value = activate(each.activation, runWithAten(each, value));
  }
  return runWithAten(layer(), value);
}

void LinearGroupStep::run(Stack& stack) const {
  const at::Tensor input = std::move(stack.back()).toTensor();
  stack.pop_back();
  if (!std::ranges::all_of(layers_, [&](const Layer& layer) { return takes(layer, input); })) {
    for (const Layer& layer : layers_) {
      stack.emplace_back(activate(layer.activation, runWithAten(layer, input)));
    }
    return;
  }
  const auto dense = input.expect_contiguous();
  std::array<kernels::Product, mostLayers> products{};
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    at::Tensor output = newOutput(layers_[i], input);
    products[i] = layers_[i].product(floatsOf(*dense), output.mutable_data_ptr<float>());
    stack.emplace_back(std::move(output));
  }
  multiplyLayers(*dense, layers_, {products.data(), layers_.size()});
}

}  // namespace torchlink::optimizer

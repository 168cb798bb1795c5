#include "optimize/steps/product.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <limits>

#include "optimize/steps/buffers.h"
#include "optimize/steps/shares.h"

namespace torchlink::optimizer {
namespace {

bool isLaidOutAs(const at::Tensor& tensor, const at::Tensor& model) {
  if (!isPlain(tensor) || tensor.sizes() != model.sizes()) {
    return false;
  }
  for (std::int64_t i = 0; i < model.dim(); ++i) {
    if (model.size(i) > 1 && tensor.stride(i) != model.stride(i)) {
      return false;
    }
  }
  return true;
}

at::Tensor add(const Residual& how, const at::Tensor& result, const at::Tensor& residual) {
  const at::Tensor& first = how.comesFirst ? residual : result;
  const at::Tensor& second = how.comesFirst ? result : residual;
  return how.inPlace ? first.add_(second) : first.add(second);
}

/// Loading an operand from beyond a core's own cache takes about as long as this many
/// multiply-adds with it.
constexpr std::int64_t loadCost = 8;

struct Grid {
  std::int64_t rowParts = 1;
  std::int64_t panelParts = 1;
};

/// Divides a product among threads, so that the one with most to compute and to load has least.
Grid divide(std::int64_t rows, std::int64_t panels, std::int64_t threads) {
  Grid best;
  std::int64_t bestCost = std::numeric_limits<std::int64_t>::max();
  for (std::int64_t rowParts = 1; rowParts <= std::min(threads, rows); ++rowParts) {
    const std::int64_t panelParts = std::min(threads / rowParts, panels);
    const std::int64_t height = at::divup(rows, rowParts);
    const std::int64_t width = at::divup(panels, panelParts) * bestKernels()->panel;
    const std::int64_t cost = height * width + loadCost * (height + width);
    if (cost < bestCost) {
      bestCost = cost;
      best = {rowParts, panelParts};
    }
  }
  return best;
}

std::int64_t depthOf(const kernels::Product& p) {
  return p.depth * (p.window != nullptr ? p.window->y.taps * p.window->x.taps : 1);
}

/// Computes some rows and panels. The products' panels are numbered one after another.
void multiplyPart(std::span<const kernels::Product> products, kernels::Range rows,
                  kernels::Range panels, bool goesOn) {
  const kernels::Kernels& isa = *bestKernels();
  for (kernels::Product product : products) {
    const std::int64_t count = at::divup(product.columns, isa.panel);
    if (panels.begin < count && panels.end > 0) {
      if (goesOn && panels.end < count) {
        product.nextWeights = product.weights + panels.end * isa.panel * depthOf(product);
      }
      isa.multiply(product, rows,
                   {std::max<std::int64_t>(panels.begin, 0), std::min(panels.end, count)});
    }
    panels = {panels.begin - count, panels.end - count};
  }
}

}  // namespace

void Layer::addBias(const at::Tensor& more) {
  bias = bias.defined() ? bias + more : more.contiguous();
}

kernels::Product Layer::product(const float* input, float* output) const {
  return {.input = input,
          .inputPitch = weights->words(),
          .depth = weights->words(),
          .window = nullptr,
          .zeros = nullptr,
          .depthwise = false,
          .weights = weights->data(),
          .nextWeights = nullptr,
          .bias = floatsOf(bias),
          .columns = weights->columns(),
          .residual = nullptr,
          .output = output,
          .outputPitch = weights->columns(),
          .activation = activation,
          .scales = nullptr,
          .halves = weights->precision() == Precision::Bfloat16,
          .skipsZeros = weights->areFiniteFloats()};
}

void ProductStep::run(Stack& stack) const {
  const std::size_t count = residual ? 2 + residual->afterView : 1;
  const c10::IValue* inputs = &stack[stack.size() - count];
  const at::Tensor& input = inputs[0].toTensor();
  const auto shaped = [&](const at::Tensor& tensor) {
    return residual && residual->afterView ? tensor.view(inputs[2].toDimVector()) : tensor;
  };

  const at::Tensor output = allocate(input);
  at::Tensor result = shaped(output.defined() ? output : fallBack(input));
  if (output.defined() && (!residual || isLaidOutAs(inputs[1].toTensor(), result))) {
    compute(input, output,
            {residual ? floatsOf(inputs[1].toTensor()) : nullptr, layer_.activation});
  } else {
    if (output.defined()) {
      compute(input, output, {});
    }
    result = activate(layer_.activation,
                      residual ? add(*residual, result, inputs[1].toTensor()) : result);
  }
  replaceInputs(stack, count, std::move(result));
}

at::Tensor activate(const kernels::Activation& activation, const at::Tensor& tensor) {
  switch (activation.kind) {
    using enum kernels::Activation::Kind;
    case None:
      break;
    case Clamp:
      return tensor.clamp(activation.a, activation.b);
    case LeakyRelu:
      return at::leaky_relu(tensor, activation.a);
    case Gelu:
      return at::gelu(tensor);
    case GeluTanh:
      return at::gelu(tensor, "tanh");
    case Silu:
      return activation.a == 1 ? at::silu(tensor) : tensor * (tensor * activation.a).sigmoid();
    case Sigmoid:
      return tensor.sigmoid();
    case Tanh:
      return tensor.tanh();
    case HardSwish:
      return at::hardswish(tensor);
    case HardSigmoid:
      return at::hardsigmoid(tensor);
  }
  return tensor;
}

void multiply(std::span<const kernels::Product> products, std::int64_t rows) {
  const kernels::Kernels& isa = *bestKernels();
  std::int64_t panels = 0;
  std::int64_t weights = 0;
  for (const auto& p : products) {
    panels += at::divup(p.columns, isa.panel);
    weights += p.columns * depthOf(p);
  }
  const std::int64_t useful = weights * (rows + loadCost) / workPerThread;
  const Grid grid =
      useful > 1 ? divide(rows, panels, std::min<std::int64_t>(useful, at::get_num_threads()))
                 : Grid();
  const auto rowsOf = [&](std::int64_t share) {
    const std::int64_t i = share / grid.panelParts;
    return kernels::Range{rows * i / grid.rowParts, rows * (i + 1) / grid.rowParts};
  };
  const auto panelsOf = [&](std::int64_t share) {
    const std::int64_t j = share % grid.panelParts;
    return kernels::Range{panels * j / grid.panelParts, panels * (j + 1) / grid.panelParts};
  };
  const std::int64_t shares = grid.rowParts * grid.panelParts;
  const std::int64_t height = at::divup(rows, grid.rowParts);
  const std::int64_t width = at::divup(panels, grid.panelParts) * isa.panel;
  // How few rows or columns a run may have, given how many of the other it has.
  const auto shortest = [&](std::int64_t across) {
    const std::int64_t depth = std::max<std::int64_t>(weights / (panels * isa.panel), 1);
    return std::max<std::int64_t>(2 * loadCost, workPerThread / 2 / (across * depth));
  };
  // Each run loads all of one operand again, so it is the other, larger one that is divided.
  if (shares == 1) {
    multiplyPart(products, {0, rows}, {0, panels}, false);
  } else if (height > width) {
    runShares(shares, rowsOf, shortest(width), [&](std::int64_t share, kernels::Range run) {
      multiplyPart(products, run, panelsOf(share), false);
    });
  } else {
    runShares(shares, panelsOf, at::divup(shortest(height + loadCost), isa.panel),
              [&](std::int64_t share, kernels::Range run) {
                multiplyPart(products, rowsOf(share), run, run.end < panelsOf(share).end);
              });
  }
}

}  // namespace torchlink::optimizer

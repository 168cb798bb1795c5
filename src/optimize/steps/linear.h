#pragma once

#include <vector>

#include "optimize/steps/product.h"

namespace torchlink::optimizer {

/// A linear layer, with any small layers that lead up to it.
class LinearStep : public ProductStep {
 public:
  using ProductStep::ProductStep;

  /// Takes over the layers of the step that feeds this one, if all of them fit in a core's cache.
  bool prepend(const LinearStep& first);

  /// Returns whether it is one layer, with no residual.
  bool isSingle() const { return earlier_.empty() && !residual; }

  bool isRowMajor() const override { return true; }

  bool isRowWise() const override {
    return !residual || (!residual->inPlace && !residual->afterView);
  }

 private:
  at::Tensor allocate(const at::Tensor& input) const override;
  void compute(const at::Tensor& input, const at::Tensor& output, Ending ending) const override;
  at::Tensor fallBack(const at::Tensor& input) const override;

  std::int64_t weightCount() const;
  void runChain(const float* input, const kernels::Product& last, kernels::Range rows) const;

  std::vector<Layer> earlier_;
};

/// Layers of one precision on one input, which share one round of threads. Each has its own output.
class LinearGroupStep : public Step {
 public:
  /// All of a group's outputs are alive at once, so it is kept small.
  static constexpr std::size_t mostLayers = 4;

  explicit LinearGroupStep(std::vector<Layer> layers) : layers_(std::move(layers)) {}

  void run(Stack& stack) const override;

 private:
  std::vector<Layer> layers_;
};

}  // namespace torchlink::optimizer

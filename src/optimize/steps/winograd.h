#pragma once

#include <memory>

#include "kernels/kernels.h"
#include "optimize/steps/weights.h"

namespace torchlink::optimizer {

/// A 3 x 3 convolution's weights, transformed for Winograd's algorithm: four times as many.
class WinogradWeights {
 public:
  /// Returns whether a weight, as nn.Conv2d has it, gains by the algorithm on large images.
  static bool suits(const at::Tensor& weight);

  /// The matrix is outputs by taps and inputs.
  WinogradWeights(const at::Tensor& matrix, const kernels::Kernels& isa, WeightMemory& memory);

  /// Computes a convolution that has no stride or dilation. Returns false, with the output in any
  /// state, if the images are too small to gain or the result would be inaccurate.
  bool convolve(kernels::Product product, std::int64_t images) const;

 private:
  const kernels::Kernels& isa_;
  std::shared_ptr<float> data_;
};

}  // namespace torchlink::optimizer

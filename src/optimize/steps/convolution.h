#pragma once

#include <vector>

#include "optimize/steps/images.h"
#include "optimize/steps/product.h"

namespace torchlink::optimizer {

/// A 2-D convolution with one group, or one for each channel. Its result is channels-last.
class ConvolutionStep : public ProductStep {
 public:
  struct Form {
    Sliding sliding;
    bool depthwise;
    /// It refuses an image without a batch dimension.
    bool batchesOnly;
  };

  /// The weight is as nn.Conv2d has it. The scale of each output and the bias may be undefined.
  ConvolutionStep(const Form& form, const at::Tensor& weight, const at::Tensor& scale,
                  const at::Tensor& bias);

  bool isRowMajor() const override { return false; }

 private:
  at::Tensor allocate(const at::Tensor& input) const override;
  void compute(const at::Tensor& input, const at::Tensor& output, Ending ending) const override;
  at::Tensor fallBack(const at::Tensor& input) const override;

  Form form_;
  std::int64_t channels_;
  std::vector<float> zeros_;
};

}  // namespace torchlink::optimizer

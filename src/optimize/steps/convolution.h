#pragma once

#include <optional>
#include <vector>

#include "optimize/steps/images.h"
#include "optimize/steps/product.h"
#include "optimize/steps/winograd.h"

namespace torchlink::optimizer {

/// A 2-D convolution with one group, or one for each channel. Its result is channels-last.
class ConvolutionStep : public ProductStep {
 public:
  struct Form {
    Sliding sliding;
    bool depthwise;
    /// It refuses an image without a batch dimension.
    bool batchesOnly;
    /// It keeps weights for Winograd's algorithm too.
    bool winograd = false;
  };

  /// The matrix is outputs by taps and inputs. The bias may be undefined.
  ConvolutionStep(const Form& form, const at::Tensor& matrix, const at::Tensor& bias,
                  WeightMemory& memory);

  bool isRowMajor() const override { return false; }

 private:
  at::Tensor allocate(const at::Tensor& input) const override;
  void compute(const at::Tensor& input, const at::Tensor& output, Ending ending) const override;
  at::Tensor fallBack(const at::Tensor& input) const override;

  Form form_;
  std::int64_t channels_;
  std::vector<float> zeros_;
  std::optional<WinogradWeights> winograd_;
};

}  // namespace torchlink::optimizer

#pragma once

#include <memory>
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
  };

  /// The layer's weights are outputs by taps and inputs. Winograd's may be null.
  ConvolutionStep(const Form& form, Layer packed, std::shared_ptr<const WinogradWeights> winograd);

  bool isRowMajor() const override { return false; }

 private:
  at::Tensor allocate(const at::Tensor& input) const override;
  void compute(const at::Tensor& input, const at::Tensor& output, Ending ending) const override;
  at::Tensor fallBack(const at::Tensor& input) const override;
  at::Tensor withAten(const at::Tensor& input, const at::Tensor& matrix,
                      const at::Tensor& bias) const;

  Form form_;
  std::int64_t channels_;
  std::vector<float> zeros_;
  std::shared_ptr<const WinogradWeights> winograd_;
};

}  // namespace torchlink::optimizer

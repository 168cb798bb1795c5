#pragma once

// What linear layers and convolutions share: weights, what follows the product, and threading.

#include <c10/util/FunctionRef.h>

#include <memory>
#include <optional>
#include <span>

#include "optimize/steps/step.h"
#include "optimize/steps/weights.h"

namespace torchlink::optimizer {

struct Layer {
  void addBias(const at::Tensor& more);

  /// Describes the layer on dense rows.
  kernels::Product product(const float* input, float* output) const;

  std::shared_ptr<const PackedWeights> weights;
  /// Dense, or undefined.
  at::Tensor bias;
  kernels::Activation activation{};
  /// It was mm or addmm, which refuse other ranks.
  bool matricesOnly = false;
};

/// How the graph added a tensor to a product. When the kernel cannot add it, these decide the
/// result's strides and dtype, and what is an error.
struct Residual {
  bool comesFirst;
  bool inPlace;
  bool afterView;
};

/// A step whose inputs are a tensor, then the residual if there is one, then the view's sizes.
class ProductStep : public Step {
 public:
  explicit ProductStep(Layer layer) : layer_(std::move(layer)) {}

  void run(Stack& stack) const final;

  Layer& layer() { return layer_; }
  const Layer& layer() const { return layer_; }

  /// Returns whether the result is row-major, with the layer's outputs along its last dimension.
  virtual bool isRowMajor() const = 0;

  std::optional<Residual> residual;

 protected:
  /// What the kernel does to the sums before it stores them.
  struct Ending {
    const float* residual;
    kernels::Activation activation;
  };

  /// Returns memory for the result, or an undefined tensor if the kernel cannot take this input.
  virtual at::Tensor allocate(const at::Tensor& input) const = 0;
  virtual void compute(const at::Tensor& input, const at::Tensor& output, Ending ending) const = 0;
  /// Returns the product and the bias, by libtorch's operators.
  virtual at::Tensor fallBack(const at::Tensor& input) const = 0;

 private:
  Layer layer_;
};

/// Applies an activation by libtorch's operators.
at::Tensor activate(const kernels::Activation& activation, const at::Tensor& tensor);

/// Computes products of the same rows, on as many threads as they can keep busy.
void multiply(std::span<const kernels::Product> products, std::int64_t rows);

/// Less work than this, in multiply-adds, is done before another thread could start on it.
inline constexpr std::int64_t workPerThread = 1 << 18;

}  // namespace torchlink::optimizer

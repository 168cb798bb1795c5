#pragma once

#include <vector>

#include "optimize/steps/product.h"

namespace torchlink::optimizer {

/// A stack of LSTM layers without projections. It takes the input and the list of first states, and
/// gives the output and the two last states.
class LstmStep : public Step {
 public:
  /// One direction of one layer. The layer on the input has both biases.
  struct Direction {
    Layer onInput;
    Layer onState;
  };

  LstmStep(std::vector<Direction> directions, bool bidirectional, bool batchFirst)
      : directions_(std::move(directions)), ways_(bidirectional ? 2 : 1), batchFirst_(batchFirst) {}

  void run(Stack& stack) const override;

 private:
  std::int64_t cells() const { return directions_.front().onState.weights->depth(); }
  bool takes(const at::Tensor& input, const std::vector<at::Tensor>& states) const;
  void sweep(std::int64_t index, const at::Tensor& input, const at::Tensor& hidden,
             const at::Tensor& kept, const at::Tensor& output) const;
  void fallBack(const at::Tensor& input, const std::vector<at::Tensor>& states, Stack& stack) const;

  std::vector<Direction> directions_;
  std::int64_t ways_;
  bool batchFirst_;
};

}  // namespace torchlink::optimizer

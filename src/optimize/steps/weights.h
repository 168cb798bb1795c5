#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/kernels.h"
#include "torchlink/precision.h"

namespace torchlink::optimizer {

/// Memory for one graph's packed weights. Large ones share blocks of huge pages, from which they
/// stream up to twice as fast. A block lives as long as any part of it.
class WeightMemory {
 public:
  std::shared_ptr<float> allocate(std::int64_t floats);

 private:
  std::shared_ptr<void> block_;
  void* next_ = nullptr;
  std::size_t left_ = 0;
};

/// A matrix of outputs by inputs, in the form that its product reads.
class PackedWeights {
 public:
  /// Takes float32. A matrix that int8 would spoil stays in float32.
  PackedWeights(const at::Tensor& matrix, WeightMemory& memory,
                Precision wanted = Precision::Float32);

  /// Packs a linear layer's constant, unless some graph already holds it packed. One that
  /// does not suit the precision stays in float32.
  static std::shared_ptr<const PackedWeights> shared(const at::Tensor& matrix, WeightMemory& memory,
                                                     Precision wanted);

  /// Returns what `shared` made of a constant, or null.
  static std::shared_ptr<const PackedWeights> find(const at::Tensor& matrix);

  /// Returns false if converting a layer's input and output would take most of what a narrow
  /// product gains.
  static bool isLarge(const at::Tensor& matrix);

  /// Returns false if padding the outputs to whole vectors would waste much memory.
  static bool isCompact(const at::Tensor& matrix);

  Precision precision() const { return precision_; }
  bool areFiniteFloats() const { return finiteFloats_; }
  std::int64_t columns() const { return columns_; }
  std::int64_t depth() const { return depth_; }
  /// Returns how many floats a column takes in `data`.
  std::int64_t words() const {
    const int perWord = precision_ == Precision::Int8       ? 4
                        : precision_ == Precision::Bfloat16 ? 2
                                                            : 1;
    return (depth_ + perWord - 1) / perWord;
  }
  std::int64_t panels() const { return panels_; }
  /// Returns the weights as the product kernel reads them, unless they are for AMX.
  const float* data() const { return data_.get(); }
  /// Returns int8 weights' scales beside those of some input.
  kernels::Scales scales(const kernels::RowScale* rows) const {
    return {rows, steps_.data(), sums_.data()};
  }
  /// Returns bfloat16 weights for libtorch's kernels, or an undefined tensor. Those from `shared`
  /// are laid out by packBfloat16.
  const at::Tensor& forAmx() const { return forAmx_; }

  /// Copies the words of one output.
  void copyColumn(std::int64_t column, float* to) const;

  /// Returns a float32 copy of the matrix, for libtorch's operators.
  at::Tensor unpack() const;

 private:
  at::Tensor quantize(const at::Tensor& matrix);

  Precision precision_ = Precision::Float32;
  bool finiteFloats_ = false;
  std::int64_t columns_;
  std::int64_t depth_;
  std::int64_t panels_;
  std::shared_ptr<float> data_;
  std::vector<float> steps_;
  std::vector<float> sums_;
  at::Tensor forAmx_;
};

/// Returns a count of columns, rounded up to whole vectors.
std::int64_t padded(std::int64_t columns);

}  // namespace torchlink::optimizer

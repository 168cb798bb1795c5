#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>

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

/// A float32 matrix of outputs by inputs, in the order that the product kernel reads it.
class PackedWeights {
 public:
  PackedWeights(const at::Tensor& matrix, WeightMemory& memory);

  /// Packs a constant, unless some graph already holds it packed.
  static std::shared_ptr<const PackedWeights> shared(const at::Tensor& matrix,
                                                     WeightMemory& memory);

  /// Returns what `shared` made of a constant, or null.
  static std::shared_ptr<const PackedWeights> find(const at::Tensor& matrix);

  /// Returns false if padding the outputs to whole vectors would waste much memory.
  static bool isCompact(const at::Tensor& matrix);

  std::int64_t columns() const { return columns_; }
  std::int64_t depth() const { return depth_; }
  std::int64_t panels() const { return panels_; }
  const float* data() const { return data_.get(); }

  /// Copies the weights of one output.
  void copyColumn(std::int64_t column, float* to) const;

  /// Returns a copy of the matrix, for libtorch's operators.
  at::Tensor unpack() const;

 private:
  std::int64_t columns_;
  std::int64_t depth_;
  std::int64_t panels_;
  std::shared_ptr<float> data_;
};

/// Returns a count of columns, rounded up to whole vectors.
std::int64_t padded(std::int64_t columns);

}  // namespace torchlink::optimizer

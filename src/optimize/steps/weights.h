#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>

namespace torchlink::optimizer {

/// A float32 matrix of outputs by inputs, in the order that the product kernel reads it.
class PackedWeights {
 public:
  explicit PackedWeights(const at::Tensor& matrix);

  /// Packs a constant, unless some graph already holds it packed.
  static std::shared_ptr<const PackedWeights> shared(const at::Tensor& matrix);

  /// Returns false if padding the outputs to whole vectors would waste much memory.
  static bool isCompact(const at::Tensor& matrix);

  std::int64_t columns() const { return columns_; }
  std::int64_t depth() const { return depth_; }
  std::int64_t panels() const { return panels_; }
  const float* data() const { return static_cast<const float*>(data_.get()); }

  /// Returns a copy of the matrix, for libtorch's operators.
  at::Tensor unpack() const;

 private:
  std::int64_t columns_;
  std::int64_t depth_;
  std::int64_t panels_;
  c10::DataPtr data_;
};

/// Returns a count of columns, rounded up to whole vectors.
std::int64_t padded(std::int64_t columns);

}  // namespace torchlink::optimizer

#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "torchlink/api.h"

namespace torchlink {

/// How far a model's outputs are from those of a reference, on one call.
///
/// NaN and infinities count as equal where both have the same. Anywhere else they, and outputs of
/// different shapes, give an infinite error and a cosine of 0.
class TORCHLINK_API Comparison {
 public:
  /// Returns the names of the outputs, such as "output", "output[0]" or "output.logits".
  std::vector<std::string> outputs() const;
  /// Returns the largest difference between two elements of an output.
  double largestError(std::string_view output) const;
  /// Returns that difference over the reference's largest magnitude.
  double relativeError(std::string_view output) const;
  /// Returns the cosine of the angle between the two outputs. If each index of the first dimension
  /// has eight numbers or more, it is the least of their cosines.
  double cosine(std::string_view output) const;
  /// Returns a table of the outputs.
  std::string toString() const;

  struct Data;

 private:
  friend struct detail::Access;
  explicit Comparison(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  std::shared_ptr<const Data> data_;
};

}  // namespace torchlink

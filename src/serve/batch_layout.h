#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/containers.h"
#include "core/signature_data.h"
#include "load/model.h"
#include "serve/rows.h"

namespace torchlink {

/// Throws the InvalidArgument error that says why a model cannot be batched.
[[noreturn]] void refuseBatching(const std::string& reason);

/// How to join the inputs of several calls to one method, and to give each its part of the result.
///
/// Inputs are joined along their first dimension. Outputs are cut where the signature has the batch
/// size, or along their first dimension if it records no shapes.
class BatchLayout {
 public:
  using Calls = std::span<const Rows* const>;

  /// `padding` is the option of that name. Refuses a signature that does not allow batches.
  BatchLayout(const Signature& signature, const Value& padding);

  const Slot::Data& inputs() const { return inputs_; }
  /// Returns the most rows that the model takes.
  std::int64_t maxRows() const { return maxRows_; }
  /// Returns the position of a size among Rows::lengths, if it is padded.
  std::optional<std::size_t> paddedSize(const Slot::Data* slot, std::size_t dim) const;

  /// Describes arguments that the method has accepted. Returns nothing if they must run alone.
  std::optional<Rows> describe(const Arguments& arguments) const;
  /// Returns the inputs of one call, by name, that stands for calls with equal keys.
  Value join(Calls calls) const;
  /// Returns each call's part of the result, in memory of its own.
  std::vector<Value> split(const Value& result, Calls calls) const;

 private:
  void readInput(const Slot::Data& slot, const Value& padding);
  void checkPadding(const Slot::Data& slot) const;
  bool describe(const Value& value, const Slot::Data* slot, Rows& rows) const;
  Value join(const std::vector<Value>& parts, const Slot::Data* slot) const;
  Value cut(const Value& value, const Slot::Data* slot, const Rows& rows, std::int64_t firstRow,
            std::int64_t allRows) const;

  Signature::Data signature_;
  Slot::Data inputs_;  // All of them, as one dict.
  std::set<std::string> batchSizes_;
  std::vector<std::string> paddedSizes_;
  std::map<std::string, double> padValues_;
  std::int64_t maxRows_ = INT64_MAX;
};

}  // namespace torchlink

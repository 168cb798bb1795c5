#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "torchlink/api.h"

namespace torchlink {

/// A model's counts since it was loaded, and its recent latencies, at one moment.
class TORCHLINK_API Stats {
 public:
  /// Returns how many calls have ended, well or badly.
  std::int64_t calls() const;
  /// Returns how many of those failed, timed out, were cancelled or were refused.
  std::int64_t errors() const;
  /// Returns how many of those were refused because the queue was full.
  std::int64_t rejected() const;
  /// Returns how many calls are waiting for their turn.
  std::int64_t queueDepth() const;
  /// Returns how many calls shared one run of the model, on average; 0 before the first.
  double meanBatch() const;
  /// Returns the most calls that ever shared one run.
  std::int64_t largestBatch() const;
  /// Returns a percentile, from 0 to 100, of the seconds that the last 1024 successful calls took,
  /// waiting included; 0 before the first.
  double latency(double percentile) const;
  /// Describes these figures in one line.
  std::string toString() const;

  struct Data;

 private:
  friend struct detail::Access;
  explicit Stats(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  std::shared_ptr<const Data> data_;
};

}  // namespace torchlink

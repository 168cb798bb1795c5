#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "torchlink/stats.h"

namespace torchlink {

/// What a model's Stats are read from. Any thread may add to it, without a lock.
class Counters {
 public:
  void countSuccess(double seconds);
  void countError(bool rejected);
  /// Counts one run of the model that served several calls.
  void countBatch(std::int64_t calls);

  Stats read(std::int64_t queueDepth) const;

 private:
  std::atomic<std::int64_t> successes_;
  std::atomic<std::int64_t> errors_;
  std::atomic<std::int64_t> rejected_;
  std::atomic<std::int64_t> runsSaved_;
  std::atomic<std::int64_t> largestBatch_;
  std::array<std::atomic<float>, 1024> recentSeconds_;
};

}  // namespace torchlink

#include "serve/counters.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <vector>

#include "core/access.h"
#include "core/errors.h"

namespace torchlink {

struct Stats::Data {
  std::int64_t successes = 0;
  std::int64_t errors = 0;
  std::int64_t rejected = 0;
  std::int64_t queueDepth = 0;
  std::int64_t runsSaved = 0;
  std::int64_t largestBatch = 0;
  std::vector<float> sortedSeconds;
};

void Counters::countSuccess(double seconds) {
  const auto turn = static_cast<std::size_t>(successes_.fetch_add(1, std::memory_order_relaxed));
  recentSeconds_[turn % recentSeconds_.size()].store(static_cast<float>(seconds),
                                                     std::memory_order_relaxed);
}

void Counters::countError(bool rejected) {
  ++errors_;
  rejected_ += rejected ? 1 : 0;
}

void Counters::countBatch(std::int64_t calls) {
  runsSaved_ += calls - 1;
  std::int64_t largest = largestBatch_;
  while (largest < calls && !largestBatch_.compare_exchange_weak(largest, calls)) {
  }
}

Stats Counters::read(std::int64_t queueDepth) const {
  Stats::Data data{successes_, errors_, rejected_, queueDepth, runsSaved_, largestBatch_, {}};
  const std::int64_t known = std::min<std::int64_t>(data.successes, std::ssize(recentSeconds_));
  data.sortedSeconds.assign(recentSeconds_.begin(), recentSeconds_.begin() + known);
  std::ranges::sort(data.sortedSeconds);
  return detail::Access::make<Stats>(std::move(data));
}

std::int64_t Stats::calls() const { return data_->successes + data_->errors; }
std::int64_t Stats::errors() const { return data_->errors; }
std::int64_t Stats::rejected() const { return data_->rejected; }
std::int64_t Stats::queueDepth() const { return data_->queueDepth; }

double Stats::meanBatch() const {
  const std::int64_t runs = std::max<std::int64_t>(data_->successes - data_->runsSaved, 1);
  return static_cast<double>(data_->successes) / static_cast<double>(runs);
}

std::int64_t Stats::largestBatch() const {
  return std::max(data_->largestBatch, std::min<std::int64_t>(data_->successes, 1));
}

double Stats::latency(double percentile) const {
  if (!(percentile >= 0) || percentile > 100) {
    fail(ErrorKind::InvalidArgument, "latency: the percentile is ", percentile,
         ", expected 0 to 100");
  }
  const std::vector<float>& seconds = data_->sortedSeconds;
  const double rank = std::ceil(percentile / 100 * static_cast<double>(seconds.size()));
  return seconds.empty() ? 0 : seconds[static_cast<std::size_t>(std::max(rank, 1.0)) - 1];
}

std::string Stats::toString() const {
  std::ostringstream out;
  out << calls() << " calls, " << errors() << " errors (" << rejected() << " rejected), "
      << queueDepth() << " queued, batches of " << std::setprecision(3) << meanBatch()
      << " (at most " << largestBatch() << "), latency " << latency(50) * 1e3 << " ms median and "
      << latency(99) * 1e3 << " ms at the 99th percentile";
  return out.str();
}

}  // namespace torchlink

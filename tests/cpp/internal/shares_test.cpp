#include "optimize/steps/shares.h"

#include <ATen/Parallel.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace torchlink::optimizer {
namespace {

TEST(Shares, CoverEachUnitOnceAndInItsOwnShare) {
  for (const std::int64_t shares : {1, 2, 3, 9}) {
    for (const std::int64_t units : {0, 1, 7, 1000}) {
      const auto unitsOf = [&](std::int64_t i) {
        return kernels::Range{units * i / shares, units * (i + 1) / shares};
      };
      std::vector<std::atomic<int>> visits(units);
      runShares(shares, unitsOf, 3, [&](std::int64_t share, kernels::Range run) {
        EXPECT_GE(run.begin, unitsOf(share).begin);
        EXPECT_LE(run.end, unitsOf(share).end);
        for (std::int64_t i = run.begin; i < run.end; ++i) {
          ++visits.at(i);
        }
      });
      EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), units) << shares << " shares";
    }
  }
}

TEST(Shares, OfAStalledThreadAreFinishedByAnother) {
  if (at::get_num_threads() < 2) {
    GTEST_SKIP() << "It needs two threads";
  }
  std::atomic<std::int64_t> done = 0;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  const auto unitsOf = [](std::int64_t i) { return kernels::Range{100 * i, 100 * (i + 1)}; };
  runShares(2, unitsOf, 1, [&](std::int64_t /*share*/, kernels::Range run) {
    done += run.end - run.begin;
    if (run.begin == 0) {
      while (done < 200 && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::yield();
      }
      EXPECT_EQ(done, 200);
    }
  });
}

}  // namespace
}  // namespace torchlink::optimizer

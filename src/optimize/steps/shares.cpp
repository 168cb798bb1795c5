#include "optimize/steps/shares.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>
#include <vector>

namespace torchlink::optimizer {

void runShares(std::int64_t shares, c10::function_ref<kernels::Range(std::int64_t)> unitsOf,
               std::int64_t shortest, c10::function_ref<void(std::int64_t, kernels::Range)> job) {
  struct alignas(64) Taken {
    std::atomic<std::int64_t> count = 0;
  };
  std::vector<Taken> taken(shares);
  const auto exhaust = [&](std::int64_t share) {
    const auto [first, end] = unitsOf(share);
    std::atomic<std::int64_t>& count = taken[share].count;
    for (std::int64_t before = count; first + before < end; before = count) {
      const std::int64_t left = end - first - before;
      const std::int64_t run = left < 2 * shortest ? left : at::divup(left, 2);
      if (count.compare_exchange_weak(before, before + run)) {
        job(share, {first + before, first + before + run});
      }
    }
  };
  // Looking at every other share would cost a large team more than it saves.
  const std::int64_t helped = std::min<std::int64_t>(shares - 1, 3);
  at::parallel_for(0, shares, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t share = begin; share < end + helped; ++share) {
      exhaust(share % shares);
    }
  });
}

}  // namespace torchlink::optimizer

// A program of its own, because it replaces operator new. No caller is on a worker's stack to catch
// what the worker throws, so each of its allocations is made to fail in turn.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <new>
#include <thread>
#include <vector>

#include "../support/compare.h"
#include "../support/files.h"
#include "torchlink/torchlink.h"

namespace {

// The test's own thread always gets its memory. The others' allocations are numbered, and those in
// a range fail.
thread_local bool isSpared = false;
std::atomic<bool> isCounting;
std::atomic<std::int64_t> allocations;
std::atomic<std::int64_t> firstFailure;
std::atomic<std::int64_t> failures;

}  // namespace

// NOLINTNEXTLINE(misc-new-delete-overloads,cert-dcl54-cpp): the memory is still the usual one's.
void* operator new(std::size_t bytes) {
  static auto* const usual = reinterpret_cast<void* (*)(std::size_t)>(dlsym(RTLD_NEXT, "_Znwm"));
  if (isCounting && !isSpared) {
    const std::int64_t past = allocations++ - firstFailure;
    if (past >= 0 && past < failures) {
      throw std::bad_alloc();
    }
  }
  return usual(bytes);
}

namespace torchlink::test {
namespace {

// Returns whether a call ran out of memory. If it has a result, that must be right.
bool starved(const Call& call, const Value& expected) {
  try {
    EXPECT_TRUE(matches(call.get(), expected)) << firstFailure;
    return false;
  } catch (const Error& error) {
    // Some of libtorch's operators reword whatever they catch.
    EXPECT_TRUE(error.kind() == ErrorKind::OutOfMemory || error.kind() == ErrorKind::Model)
        << firstFailure << ": " << error.what();
    return error.kind() == ErrorKind::OutOfMemory;
  }
}

bool starvedCall(const Module& model, const std::vector<Value>& inputs, const Value& expected) {
  allocations = 0;
  isCounting = true;
  const bool result = starved(model.callAsync(inputs), expected);
  isCounting = false;
  return result;
}

// Queues a batch and a lone call, lets a worker take them, and returns how many starved.
int runStarved(const Module& model) {
  const Call blocker = model.callAsync({Tensor::ones({1, 2}), -1});
  while (model.stats().queueDepth() > 0) {
    std::this_thread::yield();
  }
  allocations = 0;
  model.callAsync({Tensor::ones({1, 7}), 0}).whenDone([] { isCounting = true; });
  std::vector<Tensor> expected;
  std::vector<Call> calls;
  for (const std::int64_t width : {3, 3, 5}) {
    const Tensor input = Tensor::randn({1, width}, std::ssize(calls));
    expected.push_back(input.add(1));
    calls.push_back(model.callAsync({input, 1}));
  }
  blocker.cancel();
  int failed = 0;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    failed += starved(calls[i], expected[i]) ? 1 : 0;
  }
  isCounting = false;
  return failed;
}

class StarvedWorker : public testing::TestWithParam<std::int64_t> {};

TEST_P(StarvedWorker, SettlesEveryCallAndGoesOn) {
  isSpared = true;
  const Module model = Module::load(casesFolder() / "serving/spin.pt", {.maxBatch = 4});
  failures = 0;
  ASSERT_EQ(runStarved(model), 0);  // Has the batch's trial, and sets libtorch up.

  failures = GetParam();
  firstFailure = 0;
  int failed = runStarved(model);
  while (firstFailure++ < allocations) {
    failed += runStarved(model);
  }
  EXPECT_GT(failed, 0);

  failures = 0;
  EXPECT_TRUE(matches(model.callAsync({Tensor::zeros({1}), 1}).get(), Tensor::ones({1})));
  EXPECT_EQ(model.stats().largestBatch(), 2);
}

TEST_P(StarvedWorker, TakesNoLackOfMemoryForAReasonToRefuseBatching) {
  isSpared = true;
  const std::vector<Value> inputs{Tensor::zeros({1, 2}), 1};
  const Tensor expected = Tensor::ones({1, 2});
  const auto load = [] { return Module::load(casesFolder() / "serving/spin.pt", {.maxBatch = 4}); };
  load().callAsync(inputs).get();  // Sets libtorch up.

  failures = GetParam();
  firstFailure = 0;
  std::vector<Module> models;  // Or a slow worker would free one during a later one's failures.
  do {
    const Module& model = models.emplace_back(load());
    starvedCall(model, inputs, expected);  // A script's first call has the trial.
    ASSERT_TRUE(matches(model.call(inputs), expected)) << firstFailure;
  } while (firstFailure++ < allocations);
}

// This call is large, so a leader and its team run it, unless the last one still has its lane.
TEST_P(StarvedWorker, LeavesAnOptimizedEncoderWorking) {
  isSpared = true;
  if (Torchlink::environment().get("kernels").toText() == "libtorch's") {
    GTEST_SKIP() << "oneDNN, which runs where our kernels do not, aborts without memory";
  }
  const Module model = Module::load(casesFolder() / "minilm/minilm.pt2");
  const std::vector<Value> inputs(2, Tensor::ones({1, 4}, DType::Int64));
  const Value expected = model.callAsync(inputs).get();

  failures = GetParam();
  firstFailure = 0;
  int failed = 0;
  do {
    failed += starvedCall(model, inputs, expected) ? 1 : 0;
  } while (firstFailure++ < allocations);
  EXPECT_GT(failed, 0);
  EXPECT_TRUE(matches(model.callAsync(inputs).get(), expected));
}

INSTANTIATE_TEST_SUITE_P(OnceOrForGood, StarvedWorker, testing::Values(1, INT64_MAX));

}  // namespace
}  // namespace torchlink::test

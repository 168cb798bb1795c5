#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <random>
#include <thread>

#include "support/compare.h"
#include "support/errors.h"
#include "support/files.h"
#include "torchlink/torchlink.h"

namespace torchlink::test {
namespace {

Module load(const char* file, const Options& options = {}) {
  return Module::load(casesFolder() / file, options);
}

std::vector<Value> endless(std::int64_t size = 2) { return {Tensor::ones({1, size}), -1}; }

// Occupies a model's only lane, so that the test decides what the queue holds.
Call block(const Module& model) {
  Call call = model.callAsync(endless());
  while (model.stats().queueDepth() > 0) {
    std::this_thread::yield();
  }
  return call;
}

std::vector<Value> sentence(std::mt19937& random, std::int64_t rows, std::int64_t length) {
  std::vector<std::int64_t> ids(rows * length);
  std::ranges::generate(ids, [&] { return random() % 50; });
  return {Tensor::of(ids, {rows, length}), Tensor::ones({rows, length}, DType::Int64)};
}

const Options padded{.maxBatch = 8, .padding = Value::dict({"ids", "mask"}, {0, 0})};

TEST(Batching, JoinsWhatQueuedAndGivesEachCallerItsOwnRows) {
  const Module model = load("serving/spin.pt", {.maxBatch = 4});
  const Call blocker = block(model);
  std::vector<Tensor> inputs;
  std::vector<Call> calls;
  // Only the first, second and last fit each other and the limit.
  for (const auto& [rows, width, rounds] :
       {std::array{1, 3, 1}, {2, 3, 1}, {1, 5, 1}, {1, 3, 2}, {2, 3, 1}, {1, 3, 1}}) {
    inputs.push_back(Tensor::randn({rows, width}, std::ssize(inputs)));
    calls.push_back(model.callAsync({inputs.back(), rounds}));
  }
  EXPECT_EQ(model.stats().queueDepth(), 6);
  blocker.cancel();
  for (std::size_t i = 0; i < calls.size(); ++i) {
    EXPECT_TRUE(matches(calls[i].get(), inputs[i].add(1)));
  }
  const Stats stats = model.stats();
  EXPECT_EQ(stats.largestBatch(), 3);
  EXPECT_EQ(stats.meanBatch(), 6.0 / 4);
  EXPECT_EQ(stats.calls(), 7);
  EXPECT_EQ(stats.errors(), 1);
  const Tensor first = calls[0].get().toTensor();
  const Tensor second = calls[1].get().toTensor();
  EXPECT_NE(first.asMemory().bytes.data() + first.asMemory().bytes.size(),
            second.asMemory().bytes.data());
}

TEST(Batching, RunsAloneTheKindOfCallWhoseRowsWouldMix) {
  const Module model = load("serving/sometimes.pt", {.maxBatch = 8});
  model.call({Tensor::ones({1, 2}), 0});
  const Call blocker = block(model);
  const Call first = model.callAsync({Tensor::full({1, 2}, 1), 7});
  const Call second = model.callAsync({Tensor::full({1, 2}, 5), 7});
  blocker.cancel();
  EXPECT_TRUE(matches(first.get(), Tensor::zeros({1, 2})));
  EXPECT_TRUE(matches(second.get(), Tensor::zeros({1, 2})));
  EXPECT_EQ(model.stats().largestBatch(), 1);
}

TEST(Batching, PadsTrimsAndLetsABadRequestFailAlone) {
  const Module reference = load("serving/tokens.pt2");
  const Module model = load("serving/tokens.pt2", padded);
  std::mt19937 random(1);
  std::vector<std::vector<Value>> inputs;
  inputs.reserve(900);
  for (int i = 0; i < 900; ++i) {
    inputs.push_back(sentence(random, 1 + (i % 2), 1 + static_cast<int>(random() % 12)));
    if (i % 50 == 7) {
      inputs.back()[0].toTensor().copyFrom(99);
    }
  }
  std::vector<Call> calls;
  std::ranges::transform(inputs, std::back_inserter(calls),
                         [&](const auto& arguments) { return model.callAsync(arguments); });
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (i % 50 == 7) {
      EXPECT_ERROR(calls[i].get(), Model, "index");
    } else {
      EXPECT_TRUE(matches(calls[i].get(), reference.call(inputs[i]), 1e-5));
    }
  }
  EXPECT_GT(model.stats().largestBatch(), 1);
}

TEST(Batching, ServesBlockingCallersOfAPretrainedEncoder) {
  const Module reference = load("minilm/minilm.pt2");
  const Module model =
      load("minilm/minilm.pt2",
           {.maxBatch = 16, .padding = Value::dict({"input_ids", "attention_mask"}, {0, 0})});
  std::vector<std::jthread> callers;
  callers.reserve(8);
  for (int seed = 0; seed < 8; ++seed) {
    callers.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (int i = 0; i < 4; ++i) {
        const std::vector<Value> inputs = sentence(random, 1, 5 + static_cast<int>(random() % 6));
        EXPECT_TRUE(matches(model.call(inputs), reference.call(inputs), 1e-4));
      }
    });
  }
}

TEST(Async, ReportsAWrongInputAtOnceAndAResultLater) {
  const Module model = load("basics/mlp.pt2");
  EXPECT_ERROR(model.callAsync({Tensor::ones({1, 3})}), InvalidArgument, "forward", "[1, 3]");
  const Call call = load("basics/mlp.pt2").callAsync({Tensor::randn({2, 64}, 1)});
  std::latch done(1);
  call.whenDone([&] { done.count_down(); });
  done.wait();
  EXPECT_FALSE(call.cancel());
  EXPECT_TRUE(matches(call.get(), model.forward({Tensor::randn({2, 64}, 1)})));
}

TEST(Async, RefusesCallsPastTheQueueAndFreesTheSlotOfACancelledOne) {
  const Module model = load("serving/spin.pt", {.maxBatch = 2, .maxQueue = 1});
  const Call blocker = block(model);
  const Call queued = model.callAsync(endless());
  EXPECT_ERROR(model.callAsync(endless()), QueueFull, "max_queue");
  EXPECT_ERROR(model.call(endless()), QueueFull, "max_queue");
  EXPECT_EQ(model.stats().rejected(), 2);
  EXPECT_TRUE(queued.cancel());
  EXPECT_ERROR(queued.get(), Cancelled, "cancelled");
  const Call next = model.callAsync({Tensor::ones({1}), 1});
  blocker.cancel();
  EXPECT_TRUE(matches(next.get(), Tensor::full({1}, 2)));
}

TEST(Async, EndsEveryPendingCallOfAClosedHandleAndNoOther) {
  const Module model = load("serving/spin.pt");
  std::vector<Call> calls;
  calls.reserve(40);
  for (int i = 0; i < 40; ++i) {
    calls.push_back(model.callAsync(endless()));
  }
  const Call other = model.method("forward").callAsync({Tensor::ones({1}), 1});
  model.cancelPending();
  for (const Call& call : calls) {
    EXPECT_ERROR(call.get(), InvalidState, "closed");
  }
  EXPECT_TRUE(matches(other.get(), Tensor::full({1}, 2)));
}

TEST(Timeout, EndsRunningAndQueuedCallsThatNobodyWaitsFor) {
  const Module model = load("serving/spin.pt", {.timeout = 0.05});
  std::latch done(20);
  std::vector<Call> calls;
  calls.reserve(20);
  for (int i = 0; i < 20; ++i) {
    calls.push_back(model.callAsync(endless(i % 2 == 0 ? 2 : 1 << 20)));
    calls.back().whenDone([&] { done.count_down(); });
  }
  done.wait();
  for (const Call& call : calls) {
    EXPECT_ERROR(call.get(), Timeout, "0.05 s");
  }
}

TEST(Interrupt, IsAskedOnTheCallersThreadWhereverTheCallRuns) {
  const Module model = load("serving/spin.pt", {.maxBatch = 2});
  const std::thread::id caller = std::this_thread::get_id();
  const std::function<bool()> interrupted = [&] { return std::this_thread::get_id() == caller; };
  for (const std::int64_t size : {2, 1 << 20}) {
    EXPECT_ERROR(load("serving/spin.pt").callInterruptibly(endless(size), {}, interrupted),
                 Cancelled, "interrupted");
    EXPECT_ERROR(model.callInterruptibly(endless(size), {}, interrupted), Cancelled);
  }
  const Call blocker = block(model);
  EXPECT_ERROR(model.callInterruptibly(endless(), {}, interrupted), Cancelled, "interrupted");
  blocker.cancel();
}

TEST(Stats, GivePercentilesOfSuccessfulCalls) {
  const Module model = load("serving/spin.pt");
  EXPECT_EQ(model.stats().latency(50), 0);
  for (const int rounds : {0, 0, 0, 50000}) {
    model.call({Tensor::ones({1}), rounds});
  }
  EXPECT_ERROR(model.call({}), InvalidArgument);
  const Stats stats = model.stats();
  EXPECT_GT(stats.latency(0), 0);
  EXPECT_LT(stats.latency(50), stats.latency(100));
  EXPECT_TRUE(stats.toString().starts_with("5 calls, 1 errors (0 rejected), 0 queued"));
  EXPECT_ERROR(stats.latency(101), InvalidArgument, "101");
}

TEST(Profile, CountsEachOperatorAndWritesATrace) {
  const Profile profile =
      load("serving/spin.pt", {.optimize = false}).profile({Tensor::ones({2}), 5});
  EXPECT_EQ(profile.runs("aten::mul"), 5);
  EXPECT_EQ(profile.runs("aten::add"), 1);
  double shares = 0;
  for (const std::string& name : profile.operators()) {
    shares += profile.share(name);
    EXPECT_LE(profile.seconds(name), profile.seconds(profile.operators().front()));
    EXPECT_NE(profile.toString().find(name), std::string::npos);
  }
  EXPECT_NEAR(shares, 1, 1e-9);
  EXPECT_ERROR(profile.runs("aten::cat"), MissingKey, "aten::cat");
  const TempFolder folder;
  profile.saveTrace(folder / "trace.json");
  const Bytes trace = readFile(folder / "trace.json");
  EXPECT_FALSE(std::ranges::search(trace, bytesOfText(R"("name":"aten::mul","ph":"X")")).empty());
}

}  // namespace
}  // namespace torchlink::test

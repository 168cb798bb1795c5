// Random calls from many threads, for the sanitizers. TORCHLINK_STRESS_SECONDS sets how long.

#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <mutex>
#include <random>
#include <thread>

#include "support/errors.h"
#include "support/files.h"
#include "torchlink/torchlink.h"

namespace torchlink::test {
namespace {

class Stress : public testing::Test {
 protected:
  void work(unsigned seed, std::chrono::seconds length) {
    std::mt19937 random(seed);
    const auto end = std::chrono::steady_clock::now() + length;
    while (std::chrono::steady_clock::now() < end && !HasFailure()) {
      step(random);
    }
  }

 private:
  /// The MLP, the MLP in batches, and a model that adds 1 after any number of rounds.
  static Module loadOne(std::size_t which) {
    return Module::load(casesFolder() / (which < 2 ? "basics/mlp.pt2" : "serving/spin.pt"),
                        {.maxBatch = which == 1 ? 32 : 1});
  }

  Module shared(std::size_t which) {
    const std::scoped_lock lock(mutex_);
    return models_.at(which);
  }

  void step(std::mt19937& random) {
    const std::int64_t first = random() % 1000;
    const std::int64_t end = first + 1 + random() % (random() % 30 == 0 ? 1000 : 8);
    const Tensor view = rows_.slice(0, first, end);
    const Tensor input = random() % 2 == 0
                             ? view.copy()
                             : Tensor::wrap(view.asDenseMemory(), DType::Float32, view.shape());
    const auto isRight = [&](const Tensor& result) {
      return result.allclose(scores_.slice(0, first, end), 0, 1e-5);
    };
    const Module mlp = shared(random() % 2);
    const unsigned action = random() % 100;
    if (action < 40) {
      EXPECT_TRUE(isRight(mlp.forward({input})));
    } else if (action < 65) {
      const Call call = mlp.callAsync({input});
      try {
        EXPECT_TRUE(isRight(call.get().toTensor()));
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::InvalidState) << error.what();
      }
    } else if (action < 80) {
      const Module spin = shared(2);
      const Call endless = spin.callAsync({input, -1});
      std::this_thread::yield();
      endless.cancel();
      EXPECT_THROW(endless.get(), Error);
      EXPECT_TRUE(spin.call({input, 3}).toTensor().allclose(view.add(1)));
    } else if (action < 88) {
      EXPECT_ERROR(mlp.forward({input.slice(1, 0, 3)}), InvalidArgument, "expected [batch, 64]");
    } else if (action < 99) {
      EXPECT_TRUE(Tensor::fromByteArray(input.toByteArray()).allclose(view));
      EXPECT_GE(mlp.stats().latency(99), 0);
    } else {
      const std::size_t which = random() % models_.size();
      Module model = loadOne(which);
      {
        const std::scoped_lock lock(mutex_);
        std::swap(model, models_.at(which));
      }
      model.cancelPending();
    }
  }

  const Tensor rows_ = Tensor::randn({2000, 64}, 0);
  const Tensor scores_ =
      Module::load(casesFolder() / "basics/mlp.pt2", {.optimize = false}).forward({rows_});
  std::mutex mutex_;
  std::array<Module, 3> models_{loadOne(0), loadOne(1), loadOne(2)};
};

TEST_F(Stress, GivesRightResultsToEveryThread) {
  const char* given = std::getenv("TORCHLINK_STRESS_SECONDS");
  const std::chrono::seconds length(given != nullptr ? std::stoi(given) : 3);
  std::vector<std::thread> threads(8);
  for (unsigned seed = 0; std::thread& thread : threads) {
    thread = std::thread([this, length, own = seed++] { work(own, length); });
  }
  std::ranges::for_each(threads, &std::thread::join);
}

}  // namespace
}  // namespace torchlink::test

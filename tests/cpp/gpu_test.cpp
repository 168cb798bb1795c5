// These need a GPU, and are skipped without one.

#include <gtest/gtest.h>

#include <thread>

#include "support/compare.h"
#include "support/errors.h"
#include "support/files.h"
#include "torchlink/torchlink.h"

namespace torchlink::test {
namespace {

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (Torchlink::devices().size() < 2) {
      GTEST_SKIP() << "no GPU";
    }
  }

  static Module load(const char* file) {
    return Module::load(casesFolder() / file, {.device = "cuda:0"});
  }
};

TEST(Devices, AreListedCpuFirstAndEndWhereErrorsBegin) {
  const std::vector<std::string> devices = Torchlink::devices();
  EXPECT_EQ(devices.front(), "cpu");
  const std::string next = "cuda:" + std::to_string(devices.size() - 1);
  EXPECT_ERROR(Tensor::ones({1}).toDevice(next), Model, next, "not available");
}

TEST_F(Gpu, RunsBothFormatsOnInputsFromEitherSide) {
  const Tensor input = Tensor::randn({5, 64}, 1);
  for (const char* file : {"basics/mlp.pt2", "basics/mlp.pt"}) {
    const Tensor expected = Module::load(casesFolder() / file).forward({input});
    for (const Tensor& given : {input, input.toDevice("cuda:0")}) {
      const Tensor output = load(file).forward({given});
      EXPECT_EQ(output.device(), "cuda:0");
      EXPECT_TRUE(matches(output, expected, 1e-4));
    }
  }
}

TEST_F(Gpu, WritesBackAnInputThatTheModelChanges) {
  const Tensor input = Tensor::ones({2});
  load("scripts/typed.pt").method("double_in_place").forward({input});
  EXPECT_EQ(input.toVector<float>(), (std::vector<float>{2, 2}));
}

TEST_F(Gpu, ServesConcurrentCallers) {
  const Module reference = Module::load(casesFolder() / "basics/mlp.pt2");
  const Module model = load("basics/mlp.pt2");
  std::vector<std::jthread> callers;
  callers.reserve(8);
  for (int seed = 0; seed < 8; ++seed) {
    callers.emplace_back([&, seed] {
      const Tensor input = Tensor::randn({256, 64}, seed);
      const Tensor expected = reference.forward({input});
      for (int i = 0; i < 100; ++i) {
        EXPECT_TRUE(matches(model.forward({input.toDevice("cuda:0")}), expected, 1e-4));
      }
    });
  }
}

}  // namespace
}  // namespace torchlink::test

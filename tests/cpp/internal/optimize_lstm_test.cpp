#include "optimize_fixture.h"

namespace torchlink::optimizer {
namespace {

class Lstm : public Optimize {
 protected:
  /// Gives the inputs and the weights for a stack, and returns a call of it on `x`.
  std::string stack(std::int64_t cells, std::int64_t layers, std::int64_t ways, bool biases,
                    bool batchFirst) {
    given = {{"x", at::randn({5, 3, 7})}};
    for (const char* state : {"h", "c"}) {
      given[state] = at::randn({layers * ways, batchFirst ? 5 : 3, cells});
    }
    std::string names;
    const auto add = [&](at::IntArrayRef sizes) {
      const std::string name = c10::str("w", given.size());
      given[name] = at::randn(sizes) / 4;
      names += name + ", ";
    };
    for (std::int64_t i = 0; i < layers * ways; ++i) {
      add({4 * cells, i < ways ? 7 : ways * cells});
      add({4 * cells, cells});
      for (int bias = 0; biases && bias < 2; ++bias) {
        add(4 * cells);
      }
    }
    const auto truth = [](bool flag) { return flag ? "True" : "False"; };
    return c10::str("@lstm(x, [h, c], [", names, "], ", truth(biases), ", ", layers,
                    ", 0., False, ", truth(ways == 2), ", ", truth(batchFirst), ")");
  }
};

TEST_F(Lstm, RunsEveryKindOfStack) {
  for (int kind = 0; kind < 16; ++kind) {
    const auto bit = [&](int which) { return (kind >> which & 1) == 1; };
    gives("return " + stack(1 + 3 * kind, bit(0) ? 3 : 1, bit(1) ? 2 : 1, bit(2), bit(3)), "LSTM");
  }
}

TEST_F(Lstm, KeepsNaNInItsRowAndLeavesOddInputsToLibtorch) {
  const std::string call = "return " + stack(9, 2, 2, true, false);
  given["x"][2][1][0] = NAN;
  gives(call, "LSTM");
  given["x"] = at::randn({5, 3, 7}, at::kDouble);
  raises(call, "LSTM");
}

TEST_F(Lstm, StaysIfItsWeightsChangeOrItProjects) {
  const std::string call = "return " + stack(4, 1, 1, false, false);
  gives("w3.clamp_(-0.1, 0.1); " + call, "clamp_ lstm");
  given["h"] = at::randn({1, 3, 2});
  given["w4"] = at::randn({16, 2});
  given["wp"] = at::randn({2, 4});
  gives("return @lstm(x, [h, c], [w3, w4, wp], False, 1, 0., False, False, False)", "lstm");
}

}  // namespace
}  // namespace torchlink::optimizer

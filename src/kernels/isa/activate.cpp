#include "kernels/isa/isa.h"

namespace torchlink::kernels::TORCHLINK_ISA {
namespace {

TORCHLINK_INLINE Vec sigmoid(Vec x) {
  const Vec e = expOfNegative(-magnitude(x));
  return (x < 0 ? e : splat(1)) / (1 + e);
}

TORCHLINK_INLINE Vec tanh(Vec x) {
  // Near 0, 1 - e cancels, and Taylor's series is exact to a float's precision.
  const Vec square = x * x;
  Vec series = square * (62.0F / 2835) - 17.0F / 315;
  series = series * square + 2.0F / 15;
  series = series * square - 1.0F / 3;
  const Vec e = expOfNegative(-2 * magnitude(x));
  const Vec large = (1 - e) / (1 + e);
  return square < 0.0625F ? x + x * square * series : (x < 0 ? -large : large);
}

/// The normal distribution's tail is formula 26.2.17 of Abramowitz and Stegun, good to 7.5e-8.
TORCHLINK_INLINE Vec gelu(Vec x) {
  constexpr float density = 0.39894228F;
  const Vec t = 1 / (1 + 0.2316419F * magnitude(x));
  Vec series = t * (1.330274429F * density) - 1.821255978F * density;
  series = series * t + 1.781477937F * density;
  series = series * t - 0.356563782F * density;
  series = series * t + 0.319381530F * density;
  const Vec tail = series * t * expOfNegative(-0.5F * x * x);
  return x * (x < 0 ? tail : 1 - tail);
}

TORCHLINK_INLINE Vec hardSigmoid(Vec x) {
  return atMost(atLeast(x + 3, Vec{}), splat(6)) * (1.0F / 6);
}

}  // namespace

void activate(const Activation& activation, float* data, Size pitch, Size rows, Size columns) {
  const auto each = [=](auto function) {
    for (Size row = 0; row < rows; ++row) {
      float* at = data + row * pitch;
      for (Size i = 0; i < columns; i += lanes) {
        store(at + i, function(load(at + i, columns - i)), columns - i);
      }
    }
  };
  const Vec a = splat(activation.a);
  const Vec b = splat(activation.b);
  switch (activation.kind) {
    using enum Activation::Kind;
    case None:
      return;
    case Clamp:
      return each([=](Vec x) { return atMost(atLeast(x, a), b); });
    case LeakyRelu:
      return each([=](Vec x) { return x > 0 ? x : x * a; });
    case Gelu:
      return each([](Vec x) { return gelu(x); });
    case GeluTanh:
      // (1 + tanh u) / 2 is sigmoid(2u).
      return each([](Vec x) { return x * sigmoid(x * (1.59576912F + 0.0713548163F * x * x)); });
    case Silu:
      return each([=](Vec x) { return x * sigmoid(x * a); });
    case Sigmoid:
      return each([](Vec x) { return sigmoid(x); });
    case Tanh:
      return each([](Vec x) { return tanh(x); });
    case HardSwish:
      return each([](Vec x) { return x * hardSigmoid(x); });
    case HardSigmoid:
      return each([](Vec x) { return hardSigmoid(x); });
  }
}

void updateCells(const Cells& cells, Range rows) {
  const Cells c = cells;
  for (Size row = rows.begin; row < rows.end; ++row) {
    for (Size i = 0; i < c.count; i += lanes) {
      const Size count = c.count - i;
      const auto gate = [&](Size which) {
        return load(c.gates + (4 * row + which) * c.count + i, count);
      };
      float* kept = c.states + row * c.count + i;
      const Vec state = sigmoid(gate(1)) * load(kept, count) + sigmoid(gate(0)) * tanh(gate(2));
      store(kept, state, count);
      store(c.output + row * c.outputPitch + i, sigmoid(gate(3)) * tanh(state), count);
    }
  }
}

}  // namespace torchlink::kernels::TORCHLINK_ISA

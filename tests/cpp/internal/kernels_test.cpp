// Seeded comparisons with ATen in float64, for each instruction set that this machine runs.

#include "kernels/kernels.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "optimize/steps/product.h"
#include "optimize/steps/winograd.h"

namespace torchlink::kernels {
namespace {

using Kind = Activation::Kind;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr Activation activations[] = {
    {Kind::None, 0, 0}, {Kind::Clamp, 0, infinity}, {Kind::Clamp, -1, 2},
    {Kind::Gelu, 0, 0}, {Kind::GeluTanh, 0, 0},     {Kind::LeakyRelu, 0.1F, 0},
    {Kind::Silu, 1, 0}, {Kind::Silu, 1.702F, 0},    {Kind::Sigmoid, 0, 0},
    {Kind::Tanh, 0, 0}, {Kind::HardSwish, 0, 0},    {Kind::HardSigmoid, 0, 0}};

std::vector<const Kernels*> allSupported() {
  std::vector<const Kernels*> all;
  for (const Kernels* const* entry = supported(); *entry != nullptr; ++entry) {
    all.push_back(*entry);
  }
  return all;
}

float* floats(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<float>() : nullptr;
}

testing::AssertionResult near(const at::Tensor& actual, const at::Tensor& expected,
                              double absolute = 2e-5) {
  const at::Tensor wide = actual.to(at::kDouble);
  if (at::allclose(wide, expected, 1e-5, absolute, true)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "off by " << (wide - expected).abs().max().item<double>();
}

class KernelTest : public testing::TestWithParam<const Kernels*> {
 protected:
  void SetUp() override { at::manual_seed(1); }

  static const Kernels& isa() { return *GetParam(); }
  static Size roundUp(Size count, Size unit) { return (count + unit - 1) / unit * unit; }
  static Range panelsOf(Size columns) { return {0, roundUp(columns, isa().panel) / isa().panel}; }

  Size between(Size low, Size high) { return std::uniform_int_distribution(low, high)(random_); }
  bool flip() { return between(0, 1) == 1; }
  Activation anyActivation() { return activations[between(0, std::ssize(activations) - 1)]; }

  /// Packs a matrix of outputs by inputs.
  static at::Tensor pack(const at::Tensor& m) {
    at::Tensor packed = at::full({roundUp(m.size(0), isa().lanes) * m.size(1)}, NAN);
    isa().pack({floats(m), m.size(1), m.size(0), m.stride(1), m.stride(0)}, panelsOf(m.size(0)),
               floats(packed));
    return packed;
  }

  static Product productOf(const at::Tensor& input, const at::Tensor& packed,
                           const at::Tensor& output, Activation activation) {
    Product product{};
    product.input = floats(input);
    product.inputPitch = input.stride(-2);
    product.depth = input.size(-1);
    product.weights = floats(packed);
    product.columns = output.size(-1);
    product.output = floats(output);
    product.outputPitch = output.stride(-2);
    product.activation = activation;
    return product;
  }

  Axis anyAxis() {
    Axis axis{.input = 0,
              .output = 0,
              .taps = between(1, flip() ? 3 : 7),
              .stride = between(1, 3),
              .padding = between(0, 3),
              .dilation = between(1, 2)};
    const Size reach = axis.dilation * (axis.taps - 1) + 1;
    axis.input = std::max<Size>(reach - 2 * axis.padding, 1) + between(0, 14);
    axis.output = (axis.input + 2 * axis.padding - reach) / axis.stride + 1;
    return axis;
  }

 private:
  std::mt19937 random_{7};
};

TEST_P(KernelTest, MultipliesAnySizesAndWritesNothingElse) {
  for (int round = 0; round < 300; ++round) {
    const Size rows = round % 4 == 1 ? 1 : between(1, round % 8 == 0 ? 320 : 20);
    const Size depth = between(1, round % 5 == 0 ? 1800 : 70);
    const Size columns = flip() ? between(1, 150) : 16 * between(1, 9);
    SCOPED_TRACE(c10::str(rows, " x ", depth, " x ", columns));
    const at::Tensor input = at::randn({rows, depth + 3}).narrow(1, 1, depth);
    input.masked_fill_(input < (flip() ? -9 : between(0, 2)), 0);
    const at::Tensor layouts[] = {at::randn({columns, depth}), at::randn({depth, columns}).t(),
                                  at::randn({columns, depth, 2}).select(2, 1)};
    const at::Tensor weight = layouts[round % 3].div_(std::sqrt(depth));
    const at::Tensor bias = flip() ? at::randn({columns}) : at::Tensor();
    const at::Tensor residual = flip() ? at::randn({rows, columns + 5}) : at::Tensor();
    const at::Tensor canvas = at::full({rows + 1, columns + 5}, 7.0);
    const at::Tensor output = canvas.narrow(0, 0, rows).narrow(1, 0, columns);
    const at::Tensor packed = pack(weight);
    Product product = productOf(input, packed, output, anyActivation());
    product.bias = floats(bias);
    product.residual = floats(residual);
    product.skipsZeros = true;
    isa().multiply(product, {0, rows}, panelsOf(columns));

    at::Tensor expected = input.to(at::kDouble).mm(weight.to(at::kDouble).t());
    for (const at::Tensor& more : {bias, residual}) {
      expected = more.defined() ? expected + more.narrow(-1, 0, columns) : expected;
    }
    ASSERT_TRUE(near(output, optimizer::activate(product.activation, expected)));

    // Any division of the work gives the same bits, and so does multiplying the zeros.
    product.skipsZeros = flip();
    const at::Tensor whole = output.clone();
    output.fill_(7);
    ASSERT_TRUE(canvas.eq(7).all().item<bool>());
    const Size row = between(0, rows);
    for (Size panel = 0; panel < panelsOf(columns).end; ++panel) {
      isa().multiply(product, {0, row}, {panel, panel + 1});
      isa().multiply(product, {row, rows}, {panel, panel + 1});
    }
    ASSERT_TRUE(output.equal(whole));
  }
}

TEST_P(KernelTest, SaysWhetherWhatItPackedIsFinite) {
  for (int round = 0; round < 90; ++round) {
    const Size depth = between(1, 40);
    const Size columns = between(1, 150);
    const at::Tensor layouts[] = {at::randn({columns, depth}), at::randn({depth, columns}).t(),
                                  at::randn({columns, depth, 2}).select(2, 1)};
    const at::Tensor& m = layouts[round % 3];
    const float numbers[] = {-3e38F, 0, NAN, infinity, -infinity};
    const float number = numbers[round % 5];
    m[between(0, columns - 1)][between(0, depth - 1)] = number;
    const Matrix matrix{floats(m), depth, columns, m.stride(1), m.stride(0)};
    EXPECT_EQ(isa().pack(matrix, panelsOf(columns), floats(pack(m))), std::isfinite(number));
  }
}

/// Returns the numbers that int8 words hold, as outputs or rows by depth.
at::Tensor bytesIn(const at::Tensor& words, at::ScalarType type, Size depth) {
  return words.view(type).unflatten(1, {-1, 4}).mT().flatten(1).narrow(1, 0, depth).to(at::kDouble);
}

TEST_P(KernelTest, MultipliesInInt8WithOnlyTheErrorOfRounding) {
  if (isa().quantizeInputs == nullptr) {
    GTEST_SKIP() << "no int8 in this set";
  }
  for (int round = 0; round < 150; ++round) {
    const Size rows = between(1, round % 8 == 0 ? 200 : 14);
    const Size depth = between(1, round % 5 == 0 ? 4000 : 400);
    const Size columns = between(1, 150);
    SCOPED_TRACE(c10::str("round ", round, ": ", rows, " x ", depth, " x ", columns));
    at::Tensor input = at::randn({rows, depth});
    at::Tensor weight = at::randn({columns, depth});
    if (round % 4 == 0) {  // The largest bytes on both sides, where 16-bit sums would saturate.
      input = at::ones_like(input);
      weight = at::ones_like(weight) * (flip() ? 1 : -1);
    } else if (round % 4 == 1) {
      input *= at::where(at::rand_like(input) < 0.01, 40, 1);
    } else if (round % 4 == 2) {
      input = input.relu() * at::logspace(-6, 6, rows).unsqueeze(1);
    }
    const Size words = (depth + 3) / 4;
    const at::Tensor inputWords = at::empty({rows, words});
    const at::Tensor weightWords = at::empty({columns, words});
    const at::Tensor steps = at::zeros({roundUp(columns, isa().lanes)});
    const at::Tensor sums = at::zeros_like(steps);
    std::vector<RowScale> rowScales(rows);
    isa().quantizeInputs({floats(input), depth, floats(inputWords)}, {0, rows}, rowScales.data());
    isa().quantizeWeights({floats(weight), depth, floats(weightWords)}, {0, columns}, floats(steps),
                          floats(sums));

    const at::Tensor step = steps.narrow(0, 0, columns).unsqueeze(1);
    const at::Tensor roundedWeight = bytesIn(weightWords, at::kChar, depth) * step;
    ASSERT_TRUE(((roundedWeight - weight).abs() <= 0.501 * step).all().item<bool>());
    ASSERT_TRUE((step <= weight.abs().amax(1, true) / 63).all().item<bool>());
    const at::Tensor roundedInput = bytesIn(inputWords, at::kByte, depth);
    for (Size r = 0; r < rows; ++r) {
      const RowScale& scale = rowScales[r];
      roundedInput[r].add_(scale.offset).mul_(scale.step);
      for (const auto& [word, shift, value] : std::span(scale.outliers, scale.count)) {
        roundedInput[r][word + (24 - shift) / 8 * words] += value;
      }
      ASSERT_LE((roundedInput[r] - input[r]).abs().max().item<float>(), 0.501F * scale.step);
      ASSERT_LE(scale.step, input[r].abs().max().item<float>() / 126 + 1e-30F);
    }

    const at::Tensor packed = pack(weightWords);
    const at::Tensor bias = at::randn({columns});
    const at::Tensor residual = at::randn({rows, columns});
    const at::Tensor output = at::empty_like(residual);
    const Scales scales{rowScales.data(), floats(steps), floats(sums)};
    Product product =
        productOf(inputWords, packed, output, round % 4 == 3 ? anyActivation() : Activation());
    product.bias = floats(bias);
    product.residual = floats(residual);
    product.scales = &scales;
    const Size split = between(0, rows);
    isa().multiply(product, {0, split}, panelsOf(columns));
    isa().multiply(product, {split, rows}, panelsOf(columns));
    const at::Tensor expected = roundedInput.mm(roundedWeight.t()) + bias + residual;
    const at::Tensor unit = 1 + input.norm(2, 1, true);
    ASSERT_TRUE(near(output / unit, optimizer::activate(product.activation, expected) / unit));
  }
}

TEST_P(KernelTest, KeepsOutliersWholeAndMarksRowsThatAreNotFinite) {
  if (isa().quantizeInputs == nullptr) {
    GTEST_SKIP() << "no int8 in this set";
  }
  const at::Tensor input = at::rand({6, 400});
  input[0][399] = -50;
  input[1][7] = NAN;
  input[2][7] = -infinity;
  input[3] = 0;
  input[4] = (input[4] - 0.5) * 3e38;
  input[5] *= 1e-30;
  RowScale scales[6];
  isa().quantizeInputs({floats(input), 400, floats(at::empty({6, 100}))}, {0, 6}, scales);
  ASSERT_EQ(scales[0].count, 1);
  EXPECT_EQ(scales[0].outliers[0].value, -50);
  EXPECT_LT(scales[0].step, 1.0F / 250);
  EXPECT_TRUE(std::isnan(scales[1].step) && std::isnan(scales[2].step));
  EXPECT_TRUE(scales[3].step > 0 && scales[3].offset == 0 && scales[3].count == 0);
  EXPECT_NEAR(scales[4].step / 3e38, 1.0 / 254, 1e-4);
  EXPECT_NEAR(scales[5].step / 1e-30, 1.0 / 254, 1e-4);
}

TEST_P(KernelTest, MultipliesInBfloat16AsAtenRoundsToIt) {
  if (isa().narrow == nullptr) {
    GTEST_SKIP() << "no bfloat16 in this set";
  }
  const auto wordsOf = [](const at::Tensor& matrix) {
    at::Tensor words = at::full({matrix.size(0), (matrix.size(1) + 1) / 2}, NAN);
    isa().narrow({floats(matrix), matrix.size(1), floats(words)}, {0, matrix.size(0)});
    return words;
  };
  const auto rounded = [](const at::Tensor& t) { return t.to(at::kBFloat16).to(at::kDouble); };
  for (int round = 0; round < 100; ++round) {
    const Size depth = between(1, round % 5 == 0 ? 3500 : 70);
    const at::Tensor input = at::randn({round % 4 == 1 ? 1 : between(2, 20), depth});
    const at::Tensor weight = at::randn({between(1, 200), depth}) / std::sqrt(depth);
    if (round % 4 == 2) {
      input[1][between(0, depth - 1)] = flip() ? NAN : infinity;
    }
    const at::Tensor words = wordsOf(input);
    const at::Tensor packed = pack(wordsOf(weight));
    const at::Tensor output = at::empty({input.size(0), weight.size(0)});
    Product product = productOf(words, packed, output, {});
    product.halves = true;
    isa().multiply(product, {0, input.size(0)}, panelsOf(weight.size(0)));
    ASSERT_TRUE(near(output, rounded(input).mm(rounded(weight).t()))) << "round " << round;
  }
}

TEST_P(KernelTest, FinishesBfloat16Sums) {
  for (int round = 0; round < 40; ++round) {
    const at::Tensor sums = at::randn({3, between(1, 70)}).to(at::kBFloat16);
    const at::Tensor bias = at::randn({sums.size(1)});
    const at::Tensor residual = at::randn(sums.sizes());
    const at::Tensor output = at::empty_like(residual);
    Product product = productOf(output, {}, output, anyActivation());
    product.bias = floats(bias);
    product.residual = floats(residual);
    isa().finish(product, static_cast<const std::uint16_t*>(sums.const_data_ptr()), {0, 3});
    ASSERT_TRUE(near(
        output, optimizer::activate(product.activation, sums.to(at::kDouble) + bias + residual)));
  }
}

TEST_P(KernelTest, ActivatesEveryMagnitudeAndKeepsNaN) {
  const at::Tensor sizes = at::cat({at::logspace(-30, 30, 601), at::linspace(0, 20, 2001),
                                    at::tensor({infinity, std::nanf("")})});
  const at::Tensor input = at::cat({sizes, -sizes}).unsqueeze(1);
  for (const Size columns : {Size{1}, isa().lanes}) {
    const at::Tensor packed = pack(at::ones({columns, 1}));
    const at::Tensor output = at::empty({input.size(0), columns});
    for (const Activation& activation : activations) {
      SCOPED_TRACE(static_cast<int>(activation.kind));
      isa().multiply(productOf(input, packed, output, activation), {0, input.size(0)}, {0, 1});
      // These two keep their relative precision near 0, where a logarithm would show its loss.
      const bool relative = activation.kind == Kind::Sigmoid || activation.kind == Kind::Tanh;
      EXPECT_TRUE(near(output, optimizer::activate(activation, input.to(at::kDouble)),
                       relative ? 1e-37 : 1e-6));
    }
  }
}

TEST_P(KernelTest, ConvolvesUnderAnyWindow) {
  for (int round = 0; round < 120; ++round) {
    const Window window{anyAxis(), anyAxis()};
    const auto [y, x] = window;
    const Size batch = between(1, 3);
    const Size channels = round % 30 == 0 ? 800 : between(1, round % 4 == 0 ? 140 : 9);
    const Size columns = between(1, channels > 9 ? 20 : 80);
    const at::Tensor input = at::randn({batch, y.input, x.input, channels});
    const at::Tensor weight =
        at::randn({columns, y.taps, x.taps, channels}) / std::sqrt(y.taps * x.taps * channels);
    const at::Tensor packed = pack(weight.flatten(1));
    const at::Tensor zeros = at::zeros({channels});
    const at::Tensor output = at::empty({batch, y.output, x.output, columns});
    Product product = productOf(input, packed, output, {});
    product.window = &window;
    product.zeros = floats(zeros);
    isa().multiply(product, {0, batch * y.output * x.output}, panelsOf(columns));

    const auto planar = [](const at::Tensor& t) { return t.permute({0, 3, 1, 2}); };
    const at::Tensor expected =
        at::conv2d(planar(input).to(at::kDouble), planar(weight).to(at::kDouble), {},
                   {y.stride, x.stride}, {y.padding, x.padding}, {y.dilation, x.dilation});
    ASSERT_TRUE(near(planar(output), expected)) << "round " << round;
  }
}

TEST_P(KernelTest, ConvolvesInWinogradsTiles) {
  for (int round = 0; round < 30; ++round) {
    SCOPED_TRACE(round);
    const auto axis = [&] {
      const Size size = between(16, 30);
      const Size padding = between(0, 2);
      return Axis{size, size + 2 * padding - 2, 3, 1, padding, 1};
    };
    const Window window{axis(), axis()};
    const auto [y, x] = window;
    const Size channels = 16 * between(2, 6);
    const Size columns = 16 * between(2, 6);
    const at::Tensor input = at::randn({2, y.input, x.input, channels});
    const at::Tensor weight = at::randn({columns, 3, 3, channels}) / std::sqrt(9 * channels);
    const at::Tensor zeros = at::zeros({channels});
    const at::Tensor bias = at::randn({columns});
    const at::Tensor residual = at::randn({2, y.output, x.output, columns});
    const at::Tensor output = at::empty_like(residual);
    Product product = productOf(input, {}, output, anyActivation());
    product.window = &window;
    product.zeros = floats(zeros);
    product.bias = floats(bias);
    product.residual = floats(residual);
    optimizer::WeightMemory memory;
    const optimizer::WinogradWeights winograd(weight.flatten(1), isa(), memory);
    ASSERT_TRUE(winograd.convolve(product, 2));

    const auto planar = [](const at::Tensor& t) { return t.permute({0, 3, 1, 2}).to(at::kDouble); };
    const at::Tensor sums =
        at::conv2d(planar(input), planar(weight), bias.to(at::kDouble), 1, {y.padding, x.padding});
    ASSERT_TRUE(near(planar(output),
                     optimizer::activate(product.activation, sums + planar(residual)), 5e-5));

    input.view(-1)[between(0, input.numel() - 1)] = flip() ? NAN : infinity;
    ASSERT_FALSE(winograd.convolve(product, 2));
  }
}

TEST_P(KernelTest, ConvolvesAndPoolsEachChannelAlone) {
  for (int round = 0; round < 120; ++round) {
    SCOPED_TRACE(round);
    const Window window{anyAxis(), anyAxis()};
    const auto [y, x] = window;
    const Size channels = between(1, 150);
    const at::Tensor input = at::randn({2, y.input, x.input, channels});
    input.view(-1)[between(0, input.numel() - 1)] = NAN;
    const at::Tensor weight = at::randn({channels, 1, y.taps, x.taps});
    const at::Tensor packed = pack(weight.flatten(1));
    const at::Tensor zeros = at::zeros({channels});
    const at::Tensor output = at::empty({2, y.output, x.output, channels});
    Product product = productOf(input, packed, output, {});
    product.depth = 1;
    product.window = &window;
    product.zeros = floats(zeros);
    product.depthwise = true;
    isa().multiply(product, {0, 2 * y.output * x.output}, panelsOf(channels));

    const at::Tensor planes = input.permute({0, 3, 1, 2}).to(at::kDouble);
    ASSERT_TRUE(near(output.permute({0, 3, 1, 2}),
                     at::conv2d(planes, weight.to(at::kDouble), {}, {y.stride, x.stride},
                                {y.padding, x.padding}, {y.dilation, x.dilation}, channels)));

    if (y.dilation == 1 && x.dilation == 1) {
      isa().poolMaxima({floats(input), floats(output), channels, window}, {0, 2 * y.output});
      const at::Tensor padded =
          at::constant_pad_nd(planes, {x.padding, x.padding, y.padding, y.padding}, -INFINITY);
      ASSERT_TRUE(near(output.permute({0, 3, 1, 2}),
                       at::max_pool2d(padded, {y.taps, x.taps}, {y.stride, x.stride})));
    }
  }
}

TEST_P(KernelTest, AttendsUnderEveryKindOfMask) {
  for (int round = 0; round < 200; ++round) {
    const Size queries = between(1, 60);
    const Size keys = between(1, round % 20 == 0 ? 900 : 90);
    const Size depth = flip() ? between(1, 80) : 32;
    SCOPED_TRACE(c10::str("round ", round, ": ", queries, " x ", keys, " x ", depth));
    const at::Tensor query = at::randn({queries, depth + 1}).narrow(1, 0, depth);
    const at::Tensor key = at::randn({keys, depth + 2}).narrow(1, 0, depth);
    const at::Tensor value = at::randn({keys, depth + 3}).narrow(1, 0, depth);
    const at::Tensor output = at::empty({queries, depth});
    if (round % 7 == 0) {
      query[queries / 2][0] = NAN;
    }
    const at::Tensor keep = at::rand({queries, keys}) > 0.3;
    keep[0] = false;
    const at::Tensor addend = at::randn({queries, keys}).masked_fill(~keep, -infinity);
    const Attention attention{
        .query = floats(query),
        .key = floats(key),
        .value = floats(value),
        .output = floats(output),
        .queryPitch = depth + 1,
        .keyPitch = depth + 2,
        .keyStep = 1,
        .valuePitch = depth + 3,
        .valueStep = 1,
        .outputPitch = depth,
        .keys = keys,
        .depth = depth,
        .scale = 0.25F,
        .addend = round % 4 == 1 ? floats(addend) : nullptr,
        .keep = round % 4 == 2 ? static_cast<std::uint8_t*>(keep.data_ptr()) : nullptr,
        .maskPitch = keys,
        .causal = round % 4 == 3,
        .safe = flip()};
    const at::Tensor scratch = at::full({isa().attentionScratch(keys, depth)}, NAN);
    const Size split = between(0, queries);
    isa().attend(attention, {0, split}, floats(scratch));
    isa().attend(attention, {split, queries}, floats(scratch));

    at::Tensor scores = query.to(at::kDouble).mm(key.to(at::kDouble).t()) * 0.25;
    if (attention.addend != nullptr) {
      scores += addend;
    } else if (attention.keep != nullptr) {
      scores += at::where(keep, 0, -infinity);
    } else if (attention.causal) {
      scores.masked_fill_(at::ones_like(keep).triu(1), -infinity);
    }
    const at::Tensor weights = attention.safe ? at::_safe_softmax(scores, 1) : scores.softmax(1);
    ASSERT_TRUE(near(output, weights.mm(value.to(at::kDouble))));
  }
}

TEST_P(KernelTest, NormalizesRowsOfAnyLength) {
  for (int round = 0; round < 200; ++round) {
    const Size columns = between(1, round % 4 == 0 ? 3000 : 70);
    const at::Tensor input = at::randn({6, columns});
    input[1] = 3.3;
    input[2] *= 1000;
    input[3][columns - 1] = NAN;
    input[4][columns / 2] = infinity;
    input[5][0] = 300;
    const at::Tensor weight = flip() ? at::randn({columns}) : at::Tensor();
    const at::Tensor bias = flip() ? at::randn({columns}) : at::Tensor();
    const at::Tensor output = at::empty_like(input);
    isa().normalize({floats(input), floats(weight), floats(bias), floats(output), columns, 1e-5F},
                    {0, 6});
    const auto wide = [](const at::Tensor& t) { return t.defined() ? t.to(at::kDouble) : t; };
    ASSERT_TRUE(near(output, at::layer_norm(wide(input), columns, wide(weight), wide(bias), 1e-5)))
        << columns << " columns";
  }
}

INSTANTIATE_TEST_SUITE_P(Each, KernelTest, testing::ValuesIn(allSupported()),
                         [](const auto& info) { return info.param->name; });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(KernelTest);

}  // namespace
}  // namespace torchlink::kernels

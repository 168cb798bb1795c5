#include <c10/util/env.h>

#include "optimize/steps/bfloat16.h"
#include "optimize_fixture.h"

namespace torchlink::optimizer {
namespace {

class Narrow : public Optimize {
 protected:
  void SetUp() override {
    Optimize::SetUp();
    given = {{"x", at::randn({2, 5, 301})},
             {"r", at::randn({2, 5, 350})},
             {"w", at::randn({350, 301}) / 17},
             {"w2", at::randn({350, 350}) / 19},
             {"wt", at::randn({301, 350}) / 17},
             {"ws", at::randn({20, 301}) / 17},
             {"b", at::randn({350})},
             {"image", at::randn({2, 112, 6, 7})},
             {"wc", at::randn({112, 112, 3, 3}) / 32},
             {"wd", at::randn({112, 1, 3, 3}) / 3},
             {"q", at::randn({1, 2, 260, 8})}};
  }

  void TearDown() override { c10::utils::set_env("TORCHLINK_EMULATE_AMX", "0"); }

  /// `name` ends the narrow nodes' names.
  void checkLinearLayers(const std::string& name) {
    const std::string linear = "LINEAR_" + name;
    gives("return @gelu(@linear(x, w, b) + r)", linear);
    gives("return @linear(@relu(@linear(x, w)), w2, b)", linear + " " + linear);
    gives("return @linear(x, w, b), x.matmul(wt), @linear(x, ws)",
          "LINEAR_GROUP_" + name + " LINEAR");
    gives("return @linear(x, w) + r[:1]", "slice " + linear);
    gives("return @linear(x.transpose(0, 1), w)", "transpose " + linear);
    gives("return @linear(x[:0], w, b)", "slice " + linear);
    gives("return @linear(x[0, 0], w, b)", "select select " + linear);
    raises("return @linear(r, w)", linear);
    raises("return @linear(x.double(), w)", "to " + linear);
    given["x"][1][2][300] = NAN;
    gives("return @relu(@linear(x, w, b))", linear);
  }

  void checkBfloat16() {
    checkLinearLayers("BFLOAT16");
    given["wc"] = at::randn({112, 112, 3, 5}) / 41;
    const std::string convolution = "CONVOLUTION_BFLOAT16 contiguous";
    gives("return @relu(@conv2d(image, wc, None, 1, [1, 2]) + image)", convolution);
    gives("return @conv2d(image, wc, None, 2, 2, 2)", convolution);
    gives("return @conv2d(image[0], wc)", "select " + convolution);
    gives("return @conv2d(image, wd, None, 1, 1, 1, 112)", "CONVOLUTION contiguous");
  }
};

TEST_F(Narrow, Int8TakesLargeLinearLayersAndTheirEpilogues) {
  target.precision = Precision::Int8;
  if (!gainsBy(target)) {
    GTEST_SKIP() << "no int8 on this processor";
  }
  checkLinearLayers("INT8");
  gives("return @conv2d(image, wc)", "CONVOLUTION contiguous");
  given["x"] = at::randint(350, {2, 5});
  gives("return @linear(@embedding(w, x) * 8, w)", "embedding mul LINEAR_INT8");
}

TEST_F(Narrow, Int8LeavesWeightsThatItWouldSpoil) {
  target.precision = Precision::Int8;
  if (!gainsBy(target)) {
    GTEST_SKIP() << "no int8 on this processor";
  }
  given["w"][3][4] = INFINITY;
  gives("return @linear(x, w)", "LINEAR");
  given["x"] = at::randn({2, 128});
  given["w"] = at::randn({20000, 128}) / 11;
  gives("return @linear(x, w)", "LINEAR");
  given["x"] = at::randn({2, 4000});
  given["w"] = at::randn({40, 4000}) / 64;
  gives("return @linear(x, w)", "LINEAR_INT8");
  given["w"].select(1, 0).fill_(3);
  gives("return @linear(x, w)", "LINEAR");
}

TEST_F(Narrow, Bfloat16TakesLinearLayersAndConvolutions) {
  target.precision = Precision::Bfloat16;
  if (bestKernels() == nullptr || bestKernels()->narrow == nullptr) {
    GTEST_SKIP() << "no bfloat16 in this processor's kernels";
  }
  checkBfloat16();
  gives("return @scaled_dot_product_attention(q, q, q)", "ATTENTION");
  // Few channels, an odd count of them, and a layer for Winograd's tiles.
  given["wc"] = at::randn({64, 4, 7, 7}) / 14;
  gives("return @conv2d(image[:, :4], wc, None, 2, 3)",
        "slice slice CONVOLUTION_BFLOAT16 contiguous");
  given["wc"] = at::randn({64, 5, 7, 7}) / 16;
  gives("return @conv2d(image[:, :5], wc, None, 2, 3)", "slice slice CONVOLUTION contiguous");
  given["wc"] = at::randn({112, 112, 3, 3}) / 32;
  gives("return @conv2d(image, wc)", "CONVOLUTION contiguous");
}

TEST_F(Narrow, Bfloat16WithAmxTakesAttentionToo) {
  target.precision = Precision::Bfloat16;
  c10::utils::set_env("TORCHLINK_EMULATE_AMX", "1");
  if (!usesAmx() || !std::string_view(bestKernels()->name).starts_with("avx512")) {
    GTEST_SKIP() << "oneDNN needs AVX-512 for bfloat16, even to emulate it";
  }
  // Even a layer that suits Winograd's tiles.
  gives("return @relu(@conv2d(image, wc, None, 1, 1) + image)", "CONVOLUTION_BFLOAT16 contiguous");
  checkBfloat16();
  gives("return @scaled_dot_product_attention(q, q, q, is_causal=True)", "ATTENTION_BFLOAT16");
  gives("return @scaled_dot_product_attention(q, q, q, q[0, 0, :, :1])",
        "select select slice slice ATTENTION_BFLOAT16");
}

// The pass for GPUs calls only libtorch's operators, so the CPU can check it.
TEST_F(Narrow, Bfloat16OnAnotherDeviceCastsAroundLibtorchsOperators) {
  target = {.isCpu = false, .precision = Precision::Bfloat16};
  gives("return @gelu(@linear(x, w, b) + r)", "LINEAR_BFLOAT16 add gelu");
  gives("return @addmm(b, x[0], wt)", "select LINEAR_BFLOAT16");
  gives("return @conv2d(image, wc)", "CONVOLUTION_BFLOAT16");
  gives("return @scaled_dot_product_attention(q, q, q)", "ATTENTION_BFLOAT16");
  gives("return x.matmul(x.transpose(1, 2))", "transpose matmul");
  target.precision = Precision::Float32;
  gives("return @linear(x, w, b)", "linear");
}

}  // namespace
}  // namespace torchlink::optimizer

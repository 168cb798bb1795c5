#include <set>

#include "optimize/steps/product.h"
#include "optimize_fixture.h"

namespace torchlink::optimizer {
namespace {

TEST_F(Optimize, NormalizesOverTheLastDimension) {
  given["b2"] = at::randn({35});
  for (const at::Tensor& r :
       {at::randn({35}), at::randn({0, 35}), at::randn({35, 4}).t(), at::randn({2, 600, 35})}) {
    given["r"] = r;
    gives("return @layer_norm(r, [35], b2, b)", "LAYER_NORM");
    gives("y, m, s = @native_layer_norm(r, [35], None, b, 0.1); return y", "LAYER_NORM");
  }
  gives("y, m, s = @native_layer_norm(r, [35], b, b, 0.1); return y, s", "native_layer_norm");
  gives("return @layer_norm(r, [600, 35])", "layer_norm");
  gives("return @layer_norm(r.double(), [35])", "to LAYER_NORM");
  raises("return @layer_norm(x, [35], b)", "LAYER_NORM");
}

TEST_F(Optimize, AttentionTakesAnyLayoutAndMask) {
  const std::string masked = "return @scaled_dot_product_attention(q, k, v, m)";
  given["k"] = at::randn({2, 70, 4, 24}).transpose(1, 2);
  given["v"] = at::randn({2, 4, 70, 24});
  const at::Tensor keep = at::rand({2, 1, 33, 70}) > 0.5;
  keep[1][0][2] = false;
  for (const at::Tensor& q :
       {at::randn({2, 4, 33, 24}), at::randn({2, 33, 4, 24}).transpose(1, 2),
        at::randn({2, 33, 3, 4, 24}).permute({2, 0, 3, 1, 4})[1], at::randn({2, 4, 24, 33}).mT(),
        at::randn({1, 4, 33, 24}).expand({2, 4, 33, 24}), at::randn({4, 33, 24})}) {
    given["q"] = q;
    for (const at::Tensor& m :
         {keep, keep[0][0], keep[1], at::where(keep, 0.5, -INFINITY), at::randn({2, 4, 1, 70}),
          at::randn({70, 33}).t(), at::randn({33, 1}), keep.narrow(2, 0, 1).expand_as(keep)}) {
      given["m"] = m;
      gives(masked, "ATTENTION");
    }
    gives("return @scaled_dot_product_attention(q, k, v, is_causal=True, scale=0.1)", "ATTENTION");
  }
  given["q"] = at::randn({2, 8, 5, 24});
  gives("return @scaled_dot_product_attention(q, k, v, enable_gqa=True)", "ATTENTION");
  raises("return @scaled_dot_product_attention(q, k, v)", "ATTENTION");
  given["q"] = at::randn({2, 4, 5, 24});
  raises(masked, "ATTENTION");
  gives("return @scaled_dot_product_attention(q, k, v, None, 0.5)", "scaled_dot_product_attention");
  given["q"] = at::randn({2, 4, 0, 24});
  gives("return @scaled_dot_product_attention(q, k, v)", "ATTENTION");
}

TEST_F(Optimize, SkipsOnlyRowsThatNothingReads) {
  given["x"] = at::randn({2, 5, 20});
  const std::string start =
      "h = @linear(x.view(2, -1, 20), w, b); "
      "y = @linear(@layer_norm(h, [35]), w2) + h; ";
  const auto skips = [&](const std::string& end, const std::string& nodes) {
    gives(start + end, "view LINEAR LAYER_NORM LINEAR " + nodes);
    const auto graph = compile(start + end);
    optimize(graph);
    return std::count_if(graph->nodes().begin(), graph->nodes().end(), [](const Node* node) {
      return isStep(node) && !stepOf(node)->isRowWise();
    });
  };
  EXPECT_EQ(skips("return y[:, 0].exp()", "slice select exp"), 3);
  EXPECT_EQ(skips("return y.select(1, -1) * y.size(1)", "select size mul"), 3);
  EXPECT_EQ(skips("return y.select(1, 0) + h.select(1, -1)", "select select add"), 2);
  EXPECT_EQ(skips("return y.select(1, 0), y", "select"), 0);
  EXPECT_EQ(skips("return y.select(0, 0)", "select"), 0);
  EXPECT_EQ(skips("return y[:, 1:].select(1, 0)", "slice slice select"), 0);

  const std::string added =
      "return (@linear(x.view(2, 5, 20), w) + r.view(2, -1, 35)).select(1, 0).exp()";
  given["r"] = at::randn({2, 35});
  gives(added, "view view LINEAR select exp");
  given["r"] = at::randn({2, 4, 35});
  raises(added, "view view LINEAR select exp");
  given["r"] = at::randn({3, 2, 5, 35});
  gives("return (@linear(x.view(2, 5, 20), w) + r).select(1, 0)", "view LINEAR select");
}

TEST_F(Optimize, RestoresDecomposedProducts) {
  given["x"] = at::randn({2, 3, 20});
  const std::string left = "n = x.size(0); l = x.expand(n, 3, 20).view(n, 3, 20); ";
  const std::string right = "k = w.t().expand(n, 20, 35).view(n, 20, 35); ";
  gives(left + right + "return l.bmm(k).view(n, 3, 35) + b", "size expand LINEAR");
  gives(left + right + "return l.bmm(k).view(n, 35, 3)", "size expand view expand view bmm view");
  gives(left + "k = w[:, :1].t().expand(n, 20, 35).view(n, 20, 35); return l.bmm(k).view(n, 3, 35)",
        "size expand expand matmul");
}

TEST_F(Optimize, AttentionOverManyKeysHoldsOnEitherKernel) {
  given["k"] = at::randn({1, 2, 3001, 64});
  given["v"] = at::randn({1, 2, 3001, 64});
  for (const int queries : {7, 8, 50}) {
    given["q"] = at::randn({1, 2, queries, 64});
    gives("return @scaled_dot_product_attention(q, k, v)", "ATTENTION");
    gives("return @scaled_dot_product_attention(q, k, v, is_causal=True)", "ATTENTION");
  }
}

TEST_F(Optimize, FusesAttentionThatIsWrittenOut) {
  given["q"] = at::randn({2, 9, 3, 20}).transpose(1, 2);
  given["k"] = at::randn({2, 3, 20, 17});
  given["v"] = at::randn({2, 3, 20, 17}).mT();
  const std::string scores = "s = q.matmul(k) / 4 + m; ";
  const std::string safe = scores +
                           "p = @_softmax(s, -1, False); "
                           "none = s.eq(float('-inf')).logical_not().any(-1, True).logical_not(); "
                           "return @where(none, @full_like(p, 0), p).expand(2, 3, 9, 17).matmul(v)";
  at::Tensor hidesARow = at::randn({2, 1, 9, 17});
  hidesARow[1][0][4] = -INFINITY;
  for (const at::Tensor& m : {hidesARow, at::randn({17}), at::randn({3, 9, 17}), hidesARow > 0}) {
    given["m"] = m;
    gives(scores + "return s.softmax(-1).matmul(v)", "ATTENTION");
    gives(scores + "return (s + m).softmax(-1).matmul(v)", "ATTENTION");
    gives(scores + "return s.add_(m).softmax(-1).matmul(v)", "ATTENTION");
    gives(safe, "ATTENTION");
  }
  gives("return q[0].matmul(k[0]).softmax(-1).matmul(v[0])", "select select select ATTENTION");
  gives(scores + "p = s.softmax(-1); return p.matmul(v), p", "matmul div add softmax matmul");
  gives(scores + "return s.softmax(-2).matmul(v)", "matmul div add softmax matmul");
  gives(scores + "q.zero_(); return s.softmax(-1).matmul(v)",
        "matmul div add zero_ softmax matmul");
  given["m"] = at::randn({4, 1, 1, 1, 17});
  gives(scores + "return s.softmax(-1).matmul(v)", "ATTENTION");
  raises(safe, "ATTENTION");
}

TEST_F(Optimize, MergesRunsOfViews) {
  for (const at::Tensor& x :
       {at::randn({3, 20}), at::randn({20, 3}).t(), at::randn({4, 22}).slice(0, 1).slice(1, 2),
        at::randn({0, 20}), at::randn({1, 20}) > 0, at::randn({20}).expand({3, 20})}) {
    given["x"] = x;
    gives("return x.view(x.size(0), 4, 5).transpose(-1, 1).unsqueeze(-1)", "size VIEWS");
    gives("return x.unsqueeze(1).permute(2, 0, -2).contiguous()", "VIEWS");
    gives("return x.transpose(0, 1).reshape(-1)", "VIEWS");
    compare("return x.transpose(0, 1).view(-1)", "VIEWS");
  }
  raises("return x.unsqueeze(0).view(7, -1)", "VIEWS");
  raises("return x.unsqueeze(0).transpose(0, 3)", "VIEWS");
  raises("return x.unsqueeze(0).permute(0, 1)", "VIEWS");
  raises("return x.unsqueeze(0).permute(0, 1, -2)", "VIEWS");
  gives("y = x.unsqueeze(0); return y.transpose(0, 1), y", "unsqueeze transpose");
  gives("y = r.transpose(0, 1).reshape(-1); r.zero_(); return y.unsqueeze(0)",
        "transpose reshape zero_ unsqueeze");
}

class OptimizeImages : public Optimize {
 protected:
  void SetUp() override {
    Optimize::SetUp();
    given = {{"x", at::randn({2, 20, 9, 11})},
             {"w", at::randn({20, 20, 3, 3}) / 13},
             {"w1", at::randn({70, 20, 1, 1}) / 4},
             {"wd", at::randn({20, 1, 5, 3}) / 4},
             {"b", at::randn({20})},
             {"bm", at::randn({20})},
             {"bv", at::rand({20}) + 0.5}};
  }
};

TEST_F(OptimizeImages, PacksEachSpellingOfAConvolution) {
  for (const std::string call :
       {"conv2d(x, w, b)", "conv2d(x, w, None, [2, 1], [1, 2], [1, 2])", "conv2d(x, w1)",
        "conv2d(x, w1, None, 2)", "conv2d(x, w1, None, 1, 1)", "conv2d(x, wd, b, 2, 2, 1, 20)",
        "convolution(x, w, b, [1], [1], [1], False, [0], 1)",
        ("_convolution(x, w, b, [1, 1], [1, 1], [1, 1], False, [0, 0], 1, False, False, True, "
         "True)")}) {
    gives("return @" + call + ".relu()", "CONVOLUTION contiguous");
  }
  gives("return @conv2d(x, w[:, :10], b, 1, 0, 1, 2)", "conv2d");
  gives("return @convolution(x, w, b, [1], [1], [1], True, [0], 1)", "convolution");
  gives("return @conv2d(x, w, x[0, :, 0, 0])", "select slice select select conv2d");
  gives("return @conv2d(x.double(), w.double())", "to conv2d");
  raises("return @conv2d(x, w, b, 0)", "conv2d");
}

TEST_F(OptimizeImages, ConvolutionsTakeAnyInput) {
  given["w"] = at::randn({20, 3, 4, 5}) / 8;
  const std::string body = "return @conv2d(x, w, b, 2, [1, 2])";
  for (const at::Tensor& x :
       {at::randn({3, 3, 40, 37}), at::randn({1, 3, 2, 1}), at::randn({3, 8, 8}),
        at::randn({0, 3, 8, 8}), at::randn({2, 5, 8, 16}).slice(1, 1, 4).slice(3, 0, 16, 2)}) {
    given["x"] = x;
    gives(body, "CONVOLUTION contiguous");
  }
  for (const at::Tensor& x : {at::randn({1, 4, 8, 8}), at::randn({1, 3, 1, 8}), at::randn({8, 8}),
                              at::randn({1, 3, 8, 0}), at::randn({1, 3, 8, 8}, at::kDouble)}) {
    given["x"] = x;
    raises(body, "CONVOLUTION contiguous");
  }
}

TEST_F(OptimizeImages, LargeImagesKeepOutliersAndZerosInTheirPlace) {
  given["w"] = at::randn({32, 32, 3, 3}) / 32;
  given["x"] = at::randn({2, 32, 22, 19});
  const std::string body = "return (@conv2d(x, w, None, 1, 1) + x).tanh()";
  gives(body, "CONVOLUTION contiguous");
  for (const double outlier : {-3e30, static_cast<double>(INFINITY)}) {
    given["x"][1][4][21][7] = outlier;
    gives(body, "CONVOLUTION contiguous");
  }
  given["x"] = (at::rand({2, 1, 22, 19}) > 0.8).to(at::kFloat).repeat({1, 32, 1, 1});
  gives("return (@conv2d(x, w) == 0).float()", "CONVOLUTION eq to contiguous");
  given["x"] = (at::rand({2, 32, 22, 19}) > 0.5).to(at::kFloat);
  given["w"] = at::ones({32, 32, 3, 3});
  gives("return @conv2d(x, w).floor()", "CONVOLUTION floor contiguous");
}

TEST_F(OptimizeImages, FoldsBatchNormsThatUseStoredStatistics) {
  const std::string start = "y = @conv2d(x, w, b, 1, 1); ";
  const std::string norm = "@batch_norm(y, b, b, bm, bv, False, 0.1, 0.01, False)";
  gives(start + "return " + norm + ".add_(x).relu_()", "CONVOLUTION contiguous");
  gives(start +
            "z, m, s = @_native_batch_norm_legit_no_training(y, None, None, bm, bv, 0.1, 0.01); "
            "return z",
        "CONVOLUTION contiguous");
  gives(start + "y = @conv2d(y, wd, None, 1, [2, 1], 1, 20); return " + norm +
            " + @conv2d(x, w, b, 1, 1)",
        "CONVOLUTION CONVOLUTION contiguous");
  gives(start + "return " + norm + " * y", "CONVOLUTION batch_norm mul contiguous");
  gives(start + "return @batch_norm(y, b, b, None, None, True, 0.1, 0.01, False)",
        "conv2d batch_norm");
  given["b11"] = at::randn({11});
  gives(start + "return y + b11", "CONVOLUTION contiguous");
}

TEST_F(OptimizeImages, PacksALayerOnceForEachBatchNorm) {
  const std::string body =
      "y = @conv2d(@conv2d(x, w, b), w, b, 2, 3); "
      "return @batch_norm(@conv2d(y, w, b), b, b, bm, bv, False, 0.1, 0.01, False)";
  gives(body, "CONVOLUTION CONVOLUTION CONVOLUTION contiguous");
  const auto graph = compile(body);
  optimize(graph);
  std::set<const PackedWeights*> packed;
  for (Node* node : graph->nodes()) {
    if (const auto* step = stepAs<ProductStep>(node)) {
      packed.insert(step->layer().weights.get());
    }
  }
  EXPECT_EQ(packed.size(), 2U);
}

TEST_F(OptimizeImages, HidesTheChangeOfLayout) {
  const std::string start = "y = @conv2d(x, w, b); ";
  gives(start + "return y.view(2, -1)", "CONVOLUTION VIEWS");
  gives(start + "if x.dim() == 4:;  y = y.exp(); return y.view(-1)",
        "CONVOLUTION dim eq If{exp}{} VIEWS");
  gives(start + "return @layer_norm(y, [9]), x.view(-1)", "CONVOLUTION LAYER_NORM view");
  gives(start + "y.view(-1)[::2].zero_(); return y", "conv2d view slice zero_");
  gives(start + "y.flatten(1)[0].zero_(); return y", "conv2d flatten select zero_");
  gives(start + "return y.exp().as_strided([5], [3])", "conv2d exp as_strided");
  gives(start + "return @_pdist_forward(y.view(8, -1))", "conv2d view _pdist_forward");
  gives(start + "return y.contiguous(memory_format=2)", "CONVOLUTION contiguous");
  gives(start + "return x + y.stride(1)", "conv2d stride add");
  gives(start + "l = [x]; l.append(y); return l[1].view(-1)", "conv2d append __getitem__ view");
}

TEST_F(OptimizeImages, GatesChannelsAndMultipliesAnyOtherPair) {
  const std::string start = "y = @conv2d(x, w, b); g = @conv2d(r, w, b).sigmoid(); ";
  const std::string nodes = "CONVOLUTION CONVOLUTION GATE contiguous";
  for (const std::int64_t batch : {given["x"].size(0), std::int64_t{1}}) {
    given["r"] = at::randn({batch, given["x"].size(1), given["w"].size(2), given["w"].size(3)});
    gives(start + "return y * g", nodes);
    gives(start + "return g * y", nodes);
  }
  given["r"] = at::randn_like(given["x"]);
  gives(start + "return y * g", nodes);
  gives(start + "return y * 2 + g", "CONVOLUTION CONVOLUTION mul add contiguous");
}

TEST_F(OptimizeImages, PoolsWithoutIndices) {
  const std::string start = "y = @conv2d(x, w, b); ";
  gives(start + "return @max_pool2d(y, 3, 2, 1)", "CONVOLUTION MAX_POOL contiguous");
  gives(start + "z, i = @max_pool2d_with_indices(y, [2, 3]); return z",
        "CONVOLUTION MAX_POOL contiguous");
  gives("return @max_pool2d(x, 2)", "MAX_POOL");
  given["r"] = at::randn({2, 4, 1, 1});
  gives("return @max_pool2d(r, 2, 1, 1).view(2, -1)", "MAX_POOL view");
  raises(start + "return @max_pool2d(y, 8)", "CONVOLUTION MAX_POOL contiguous");
  raises("return @max_pool2d(x, 2, 1, 2)", "max_pool2d");
  gives("z, i = @max_pool2d_with_indices(x, 2); return z, i", "max_pool2d_with_indices");
  gives("return @max_pool2d(x, 2, 2, 0, 1, True), @max_pool2d(x, 2, 2, 0, 2)",
        "max_pool2d max_pool2d");
}

}  // namespace
}  // namespace torchlink::optimizer

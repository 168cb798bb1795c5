#include <random>

#include "optimize/steps/linear.h"
#include "optimize_fixture.h"

namespace torchlink::optimizer {
namespace {

TEST_F(Optimize, RemovesOnlyDropoutThatIsOff) {
  gives("return @dropout(x, 0.5, False) + 1", "add");
  gives("return @dropout(x, 0.5, True), @dropout(x, 0.5, True)", "dropout dropout");
  raises("return @dropout(x, 1.5, False)", "dropout");
}

TEST_F(Optimize, ALoneRowsZerosStillMeetWeightsThatAreNotFinite) {
  given["x"] = at::zeros({1, 20});
  gives("return @linear(x, w, b)", "LINEAR");
  given["x"][0][7] = NAN;
  gives("return @linear(x, w, b)", "LINEAR");
  given["x"][0][7] = 1;
  given["w"] = at::randn({150, 20});
  given["w"][149][19] = INFINITY;
  gives("return @linear(x, w)", "LINEAR");
}

TEST_F(Optimize, RemovesOnlyClonesThatNothingCanTellApart) {
  gives("return x.exp().clone() + 1", "exp add");
  gives("y = x.exp(); z = y.clone(); y.add_(1); return y + z", "exp clone add_ add");
  gives("y = x.exp(); return y.clone().relu_() + y", "exp clone relu_ add");
  gives("y = x.exp(); return y, y.clone()", "exp clone");
  gives("return x.exp().narrow(1, 0, 4).clone().view(-1) + 1", "exp narrow clone view add");
}

TEST_F(Optimize, FoldsConstantsThatNothingWritesOrKeeps) {
  gives("return r + b.exp() * 2", "add");
  gives("y = @zeros([35]); y.add_(r[0]); return y + 1", "zeros select add_ add");
  gives("return @ones([3, 35]).add_(r) + 1", "ones add_ add");
  gives("return b.exp()", "exp");
  gives("return r + @rand([35])", "rand add");
  gives("return (@ones([1000, 1000]) + x[0][0]).sum()", "ones select select add sum");
  raises("return r + (b + w)", "add add");
}

TEST_F(Optimize, SharesEqualValuesThatStayEqual) {
  gives("return x.exp() + x.exp()", "exp add");
  gives("return x.exp(), x.exp()", "exp exp");
  gives("y = x.exp(); x.t().mul_(2); return y + x.exp()", "exp t mul_ exp add");
  gives("y = x.exp(); z = x.exp(); [y][0].zero_(); return y + z", "exp exp __getitem__ zero_ add");
  gives("y = x.exp(); z = x.type_as(r).neg_(); return y + x.exp(), z", "exp type_as neg_ exp add");
  gives("return x.exp().neg_() + x.exp()", "exp neg_ exp add");
  gives("return (x * 0.0).reciprocal() - (x * -0.0).reciprocal()",
        "mul reciprocal mul reciprocal sub");
  gives("y = x; if x.dim() == 3:;  y = x.exp(); return y + x.exp()", "dim eq If{exp}{} exp add");
}

TEST_F(Optimize, KeepsChecksAndWritesThatNothingReads) {
  // TorchScript's compiler would drop this check itself.
  const auto graph = compile("return x");
  const torch::jit::WithInsertPoint end(graph->return_node());
  graph->insert(c10::Symbol::aten("_assert_async"),
                {graph->insert(c10::aten::any, {graph->inputs()[0]})});
  optimize(graph);
  EXPECT_EQ(outline(graph->block()), "any _assert_async");

  raises("assert x.dim() == 3; return x + 1", "dim eq If{}{RaiseException} add");
  given["mean"] = at::zeros({20});
  given["var"] = at::ones({20});
  gives("y = @batch_norm(x, None, None, mean, var, True, 0.1, 1e-5, False); return x + 1",
        "batch_norm add");
}

TEST_F(Optimize, PacksEachSpellingOfALinearLayer) {
  for (const char* body :
       {"return @linear(x, w, b)", "return @linear(x, w)", "return x.matmul(wt)", "return x.mm(wt)",
        "return @addmm(b, x, w.t())", "return b + x.matmul(w.permute(1, 0))",
        "return @linear(x, w, b).add_(b)", "return @linear(x, w2[:, 3:23])"}) {
    gives(body, "LINEAR");
  }
}

TEST_F(Optimize, LeavesOtherProductsAlone) {
  gives("return @linear(r.t(), x.t())", "t t linear");
  gives("return @addmm(b, x, wt, alpha=2)", "addmm");
  gives("return @addmm(r, x, wt)", "addmm");
  gives("return @linear(x, w, r[0])", "select linear");
  gives("return @linear(x.double(), w.double())", "to linear");
  gives("return x.matmul(w[0])", "matmul");
  given["wide"] = at::randn({1, 100000}) / 300;
  given["x"] = at::randn({2, 100000});
  gives("return @linear(x, wide)", "linear");
}

TEST_F(Optimize, LinearLayersTakeAnyInput) {
  at::Tensor special = at::randn({4, 20});
  special[1][3] = NAN;
  special[2][0] = INFINITY;
  for (const at::Tensor& x :
       {at::randn({20}), at::randn({0, 20}), at::randn({2, 0, 20}), at::randn({2, 3, 4, 20}),
        at::randn({20, 5}).t(), at::randn({4, 40}).slice(1, 0, 40, 2), at::randn({3000, 20}),
        at::randn({20}).expand({4, 20}), at::randn({2, 20, 5}).mT(), special}) {
    given["x"] = x;
    gives("return @linear(x, w, b).relu()", "LINEAR");
    gives("return @linear(@linear(x, w, b).tanh(), w2)", "LINEAR");
    gives("return @linear(x, w, b), x.matmul(wt).sigmoid()", "LINEAR_GROUP");
  }
}

TEST_F(Optimize, LinearLayersRefuseWhatPyTorchRefuses) {
  for (const at::Tensor& x : {at::randn({3, 19}), at::randn({3, 20}, at::kDouble),
                              at::ones({3, 20}, at::kLong), at::randn({})}) {
    given["x"] = x;
    raises("return @linear(x, w, b).relu()", "LINEAR");
    raises("return @linear(@linear(x, w, b).tanh(), w2)", "LINEAR");
    raises("return @linear(x, w, b), @linear(x, w)", "LINEAR_GROUP");
  }
  given["x"] = at::randn({2, 3, 20});
  raises("return x.mm(wt)", "LINEAR");
  raises("return @linear(x, w).mm(w2)", "LINEAR");
  raises("return @linear(@linear(x, w), w)", "LINEAR LINEAR");
}

TEST_F(Optimize, FusesEachActivation) {
  for (const std::string activation :
       {"y.relu()", "y.relu_()", "y.tanh()", "y.sigmoid_()", "@gelu(y)",
        "@gelu(y, approximate='tanh')", "@silu(y)", "@relu6(y)", "@hardtanh_(y, -0.5, 2.)",
        "y.clamp(min=0.25)", "@leaky_relu(y, 0.2)", "@hardswish(y)", "@hardsigmoid(y)",
        "y * y.sigmoid()", "(y + 3).clamp(min=0).clamp(max=6) / 6",
        "y * (y + 3).clamp(min=0).clamp(max=6) / 6", "y * (1.702 * y).sigmoid()",
        "0.5 * y * (1 + (0.7978845608 * (y + 0.044715 * y.pow(3.0))).tanh())"}) {
    gives("y = @linear(x, w, b); return " + activation, "LINEAR");
  }
  given["b3"] = at::full({}, 3);
  gives("return (@linear(x, w) + b3).clamp(min=0).clamp(max=6) / 6", "LINEAR");
  gives("return @addmm(b, x, wt).view(1, 3, 35).relu()", "LINEAR view");
}

TEST_F(Optimize, KeepsActivationsWhoseInputHasAnotherUse) {
  gives("y = @linear(x, w); return y.relu(), y", "LINEAR relu");
  gives("y = @linear(x, w); z = y[0]; y.relu_(); return z", "LINEAR select relu_");
  gives("y = @linear(x, w); s = y.sigmoid(); return y * s, s", "LINEAR sigmoid mul");
  gives("y = @linear(x, w); return y * y.sigmoid(), y", "LINEAR sigmoid mul");
  gives("y = @linear(x, w); return y * (2 * y).sigmoid()", "LINEAR mul sigmoid mul");
  gives("y = @linear(x, w); if x.dim() == 3:;  y = y.relu(); return y", "LINEAR dim eq If{relu}{}");
  gives("y = @linear(x, w); for i in range(2):;  x = y.neg_(); return x", "LINEAR Loop{neg_}");
  gives("return @linear(x, w).clamp(r, r + 1)", "LINEAR add clamp");
  gives("y = @linear(x, w); return y * (y + 3).clamp(min=0).clamp(max=5) / 6",
        "LINEAR add clamp clamp mul div");
  gives("return @linear(x, w).clamp(2, 1)", "LINEAR clamp");
  gives("return @linear(x, w).relu().tanh()", "LINEAR tanh");
}

TEST_F(Optimize, AddsResidualsOfAnyShapeAndType) {
  for (const at::Tensor& r :
       {at::randn({3, 35}), at::randn({35}), at::randn({3, 1}), at::randn({}),
        at::randn({35, 3}).t(), at::randn({3, 35}, at::kDouble), at::randn({2, 3, 35})}) {
    given["r"] = r;
    gives("return (@linear(x, w, b) + r).relu()", "LINEAR");
    gives("y = @linear(x, w, b); return r.exp() + y", "exp LINEAR");
    gives("return x.mm(wt).view(1, 3, 35) + b + r", "LINEAR");
    gives("return @linear(@linear(x, w).relu(), w2) + r", "LINEAR");
    compare("return @linear(x, w, b).add_(r).relu_()", "LINEAR");
    compare("return r.exp().add_(@linear(x, w, b))", "exp LINEAR");
  }
  given["r"] = at::randn({4, 35});
  raises("return @linear(x, w, b) + r", "LINEAR");
}

TEST_F(Optimize, KeepsAdditionsThatAreNoResidual) {
  gives("return @linear(x, w).add(r, alpha=2)", "LINEAR add");
  gives("y = @linear(x, w); return y + y", "LINEAR add");
  gives("y = @linear(x, w); return y + r, y", "LINEAR add");
  gives("y = @linear(x, w); x.zero_(); return y + r", "LINEAR zero_ add");
  gives("return r.add_(@linear(x, w))", "LINEAR add_");
  gives("return @linear(x, w).relu() + r", "LINEAR add");
  given["b3"] = at::randn({3});
  gives("return x.mm(wt).view(35, 3) + b3", "LINEAR");
}

TEST_F(Optimize, ChainsAndGroupsOnlyWhereNothingComesBetween) {
  gives("return @linear(@linear(@linear(x, w, b).relu(), w2).tanh(), w2[:1])", "LINEAR");
  gives("y = @linear(x, w); return @linear(y, w2), y", "LINEAR LINEAR");
  gives("y = @linear(x, w); x.zero_(); return @linear(y, w2)", "LINEAR zero_ LINEAR");
  gives("return @linear(@linear(x, w) + r, w2)", "LINEAR LINEAR");
  gives("y = @linear(x, w); x.neg_(); return y, x.mm(wt)", "LINEAR neg_ LINEAR");
  gives("y = @linear(x, w); z = x.mm(wt); y[0].zero_(); return y, z", "LINEAR_GROUP select zero_");
  given["wide"] = at::randn({600, 20}) / 4;
  gives("return @linear(x, wide).mm(wide / 8)", "LINEAR LINEAR");
  given["x"] = at::randn({100, 20});
  gives("return @linear(x, wide), @linear(x, w), @linear(x, wide * 2)", "LINEAR_GROUP");
}

TEST_F(Optimize, PacksASharedWeightOnceAndFreesIt) {
  const auto first = compile("return @linear(x, w) + @linear(x.exp(), w).relu()");
  const auto second = compile("return x.mm(w.t())");
  const auto storage = given["w"].storage().getWeakStorageImpl();
  given.erase("w");
  std::vector<const PackedWeights*> packed;
  for (const auto& graph : {first, second}) {
    EXPECT_FALSE(storage.expired());
    optimize(graph);
    for (Node* node : graph->nodes()) {
      if (const auto* step = stepAs<LinearStep>(node)) {
        packed.push_back(step->layer().weights.get());
      }
    }
  }
  EXPECT_EQ(packed, std::vector(3, packed.at(0)));
  EXPECT_TRUE(storage.expired());
  EXPECT_NE(second->toString().find("tuned::linear"), std::string::npos);
}

TEST_F(Optimize, LooksUpTiedEmbeddingsInThePackedWeight) {
  const std::string tied = "return @linear(@embedding(w, i), w)";
  for (const at::Tensor& i :
       {at::arange(35).view({5, 7}).t(), at::full({}, 34, at::kInt), at::zeros({0}, at::kLong)}) {
    given["i"] = i;
    gives(tied, "EMBEDDING LINEAR");
  }
  gives("return @embedding(w, i).mm(wt)", "embedding LINEAR");
  for (const at::Tensor& i :
       {at::full({2}, 35, at::kLong), at::full({2}, -1, at::kLong), at::ones({2})}) {
    given["i"] = i;
    raises(tied, "EMBEDDING LINEAR");
  }
}

TEST_F(Optimize, ResultsKeepTheirMemoryWhileBuffersAreReused) {
  given["x"] = at::randn({1000, 20});
  const auto graph = compile("return @linear(x, w)");
  optimize(graph);
  const at::Tensor kept = run(graph).tensors[0];
  const at::Tensor copy = kept.clone();
  given["x"].neg_();
  const void* address = run(graph).tensors[0].data_ptr();
  const at::Tensor other = at::empty_like(kept);
  EXPECT_EQ(run(graph).tensors[0].data_ptr(), address);
  EXPECT_TRUE(kept.equal(copy));
}

// Layers, views and writes in any order, on values that may each have several users.
TEST_F(Optimize, KeepsTheMeaningOfRandomPrograms) {
  given["x"] = at::randn({35, 35});
  given["r"] = at::randn({35, 35});
  const std::vector<std::string> forms{"@linear($, w2, b)",
                                       "@linear($, w2)",
                                       "$.mm(w2)",
                                       "$.relu()",
                                       "$.relu_()",
                                       "$.tanh_()",
                                       "$.tanh()",
                                       "$ + $",
                                       "$ + b",
                                       "$.add_($.sin())",
                                       "$.add_(b)",
                                       "$.t()",
                                       "$.transpose(0, 1)",
                                       "$.clone()",
                                       "$.contiguous()",
                                       "$.reshape(5, -1).reshape(35, 35)",
                                       "@dropout($, 0.1, False)",
                                       "@layer_norm($, [35], None, None, 1.)",
                                       "[$, $][1]",
                                       "@ones([35, 35])",
                                       "w2.exp()",
                                       "$ if x.dim() == 2 else $.neg_()"};
  std::mt19937 random(3);
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    std::vector<std::string> names{"x", "r"};
    // Mostly the newest value, so that there are chains to fuse.
    const auto any = [&] {
      return random() % 2 == 0 ? names.back() : names[random() % names.size()];
    };
    std::string body;
    for (int i = 0; i < 9; ++i) {
      const std::string name = "v" + std::to_string(i);
      body += name + " = ";
      for (const char c : forms[random() % forms.size()]) {
        body += c == '$' ? any() : std::string(1, c);
      }
      body += "; ";
      names.push_back(name);
    }
    body += "return v8, " + any();
    EXPECT_EQ(compare(body, std::nullopt), "");
  }
}

}  // namespace
}  // namespace torchlink::optimizer

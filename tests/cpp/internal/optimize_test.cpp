// Each test gives a few lines of TorchScript and the nodes that should be left of them. The graph
// must then do what it did before: the same values, dtypes, strides, errors and writes to inputs.

#include "optimize/optimize.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>
#include <torch/csrc/jit/api/compilation_unit.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include <cmath>
#include <map>
#include <sstream>
#include <string>

#include "optimize/steps/linear.h"

namespace torchlink::optimizer {
namespace {

using torch::jit::Graph;
using torch::jit::Node;

/// Lists the nodes other than constants and lists; ours are in capitals.
std::string outline(torch::jit::Block* block) {
  std::string text;
  for (Node* node : block->nodes()) {
    if (node->kind() == c10::prim::Constant || node->kind() == c10::prim::ListConstruct ||
        node->kind() == c10::prim::TupleConstruct) {
      continue;
    }
    text += text.empty() ? "" : " ";
    for (const char* c = node->kind().toUnqualString(); *c != 0; ++c) {
      text += isStep(node) ? static_cast<char>(std::toupper(*c)) : *c;
    }
    for (torch::jit::Block* inner : node->blocks()) {
      text += "{" + outline(inner) + "}";
    }
  }
  return text;
}

struct Outcome {
  /// The results, then the inputs as they are afterwards.
  std::vector<at::Tensor> tensors;
  std::string error;
};

class Optimize : public testing::Test {
 protected:
  void SetUp() override {
    if (bestKernels() == nullptr) {
      GTEST_SKIP() << "no kernels for this processor";
    }
    at::manual_seed(0);
    given = {{"x", at::randn({3, 20})},       {"r", at::randn({3, 35})},
             {"w", at::randn({35, 20}) / 4},  {"b", at::randn({35})},
             {"w2", at::randn({35, 35}) / 6}, {"wt", at::randn({20, 35}) / 4}};
  }

  /// Compiles a function of `given`, in which names that start with w or b are constants.
  /// Statements are separated by "; ", and "@" stands for "torch.".
  std::shared_ptr<Graph> compile(const std::string& body) {
    std::string source = "def f(";
    for (const auto& [name, tensor] : given) {
      source += name + ", ";
    }
    source += "):\n ";
    for (const char c : body) {
      source += c == ';' ? "\n" : c == '@' ? "torch." : std::string(1, c);
    }
    const torch::jit::CompilationUnit unit(source + "\n");
    auto graph = torch::jit::toGraphFunction(unit.get_function("f")).graph()->copy();
    const torch::jit::WithInsertPoint start(graph->nodes().front());
    std::size_t index = 0;
    for (const auto& [name, tensor] : given) {
      if (isConstant(name)) {
        graph->inputs()[index]->replaceAllUsesWith(graph->insertConstant(tensor));
        graph->eraseInput(index);
      } else {
        ++index;
      }
    }
    return graph;
  }

  Outcome run(const std::shared_ptr<Graph>& graph) {
    Stack stack;
    for (const auto& [name, tensor] : given) {
      if (!isConstant(name)) {
        stack.emplace_back(tensor.is_non_overlapping_and_dense() ? tensor.clone() : tensor);
      }
    }
    const Stack inputs = stack;
    Outcome outcome;
    at::manual_seed(5);
    try {
      torch::jit::InterpreterState(torch::jit::Code(graph, "f")).run(stack);
    } catch (const std::exception& error) {
      std::istringstream lines(error.what());
      for (std::string line; std::getline(lines, line) && !outcome.error.starts_with("Runtime");) {
        outcome.error = line;
      }
      return outcome;
    }
    stack = stack[0].isTuple() ? stack[0].toTupleRef().elements().vec() : stack;
    stack.insert(stack.end(), inputs.begin(), inputs.end());
    for (const c10::IValue& value : stack) {
      outcome.tensors.push_back(value.toTensor());
    }
    return outcome;
  }

  /// Returns the error, if the graph raises one.
  std::string compare(const std::string& body, const std::string& nodes) {
    SCOPED_TRACE(body);
    const auto graph = compile(body);
    const Outcome before = run(graph);
    optimize(graph);
    graph->lint();
    EXPECT_EQ(outline(graph->block()), nodes);
    run(graph);  // A run must leave nothing behind for the next.
    const Outcome after = run(graph);
    EXPECT_EQ(after.error, before.error);
    EXPECT_EQ(after.tensors.size(), before.tensors.size());
    for (std::size_t i = 0; i < std::min(after.tensors.size(), before.tensors.size()); ++i) {
      expectSame(after.tensors[i], before.tensors[i]);
      for (std::size_t j = 0; j < i; ++j) {
        EXPECT_EQ(after.tensors[i].is_alias_of(after.tensors[j]),
                  before.tensors[i].is_alias_of(before.tensors[j]));
      }
    }
    return before.error;
  }

  void gives(const std::string& body, const std::string& nodes) {
    EXPECT_EQ(compare(body, nodes), "") << body;
  }

  void raises(const std::string& body, const std::string& nodes) {
    EXPECT_NE(compare(body, nodes), "") << body;
  }

  std::map<std::string, at::Tensor> given;

 private:
  static bool isConstant(const std::string& name) { return name[0] == 'w' || name[0] == 'b'; }

  static void expectSame(const at::Tensor& actual, const at::Tensor& expected) {
    ASSERT_EQ(actual.sizes(), expected.sizes());
    ASSERT_EQ(actual.scalar_type(), expected.scalar_type());
    EXPECT_TRUE(at::allclose(actual, expected, 1e-5, 2e-5, true));
    for (std::int64_t i = 0; i < actual.dim() && actual.numel() > 0; ++i) {
      EXPECT_TRUE(actual.size(i) == 1 || actual.stride(i) == expected.stride(i))
          << actual.strides() << " for " << expected.strides();
    }
  }

  c10::InferenceMode mode_;
};

TEST_F(Optimize, RemovesOnlyDropoutThatIsOff) {
  gives("return @dropout(x, 0.5, False) + 1", "add");
  gives("return @dropout(x, 0.5, True), @dropout(x, 0.5, True)", "dropout dropout");
  raises("return @dropout(x, 1.5, False)", "dropout");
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
        "y * y.sigmoid()", "y * (1.702 * y).sigmoid()",
        "0.5 * y * (1 + (0.7978845608 * (y + 0.044715 * y.pow(3.0))).tanh())"}) {
    gives("y = @linear(x, w, b); return " + activation, "LINEAR");
  }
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
        "_convolution(x, w, b, [1, 1], [1, 1], [1, 1], False, [0, 0], 1, False, False, True, "
        "True)"}) {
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

TEST_F(OptimizeImages, HidesTheChangeOfLayout) {
  const std::string start = "y = @conv2d(x, w, b); ";
  gives(start + "return y.view(2, -1)", "CONVOLUTION reshape contiguous");
  gives(start + "if x.dim() == 4:;  y = y.exp(); return y.view(-1)",
        "CONVOLUTION dim eq If{exp}{} reshape contiguous");
  gives(start + "return @layer_norm(y, [9]), x.view(-1)", "CONVOLUTION LAYER_NORM view");
  gives(start + "y.view(-1)[::2].zero_(); return y", "conv2d view slice zero_");
  gives(start + "y.flatten(1)[0].zero_(); return y", "conv2d flatten select zero_");
  gives(start + "return y.exp().as_strided([5], [3])", "conv2d exp as_strided");
  gives(start + "return x + y.stride(1)", "conv2d stride add");
  gives(start + "l = [x]; l.append(y); return l[1].view(-1)", "conv2d append __getitem__ view");
}

TEST_F(OptimizeImages, PoolsWithoutIndices) {
  const std::string start = "y = @conv2d(x, w, b); ";
  gives(start + "return @max_pool2d(y, 3, 2, 1)", "CONVOLUTION MAX_POOL contiguous");
  gives(start + "z, i = @max_pool2d_with_indices(y, [2, 3]); return z",
        "CONVOLUTION MAX_POOL contiguous");
  gives("return @max_pool2d(x, 2)", "MAX_POOL");
  raises(start + "return @max_pool2d(y, 8)", "CONVOLUTION MAX_POOL contiguous");
  raises("return @max_pool2d(x, 2, 1, 2)", "max_pool2d");
  gives("z, i = @max_pool2d_with_indices(x, 2); return z, i", "max_pool2d_with_indices");
  gives("return @max_pool2d(x, 2, 2, 0, 1, True), @max_pool2d(x, 2, 2, 0, 2)",
        "max_pool2d max_pool2d");
}

}  // namespace
}  // namespace torchlink::optimizer

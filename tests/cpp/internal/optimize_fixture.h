#pragma once

// Each test gives a few lines of TorchScript and the nodes that should be left of them. The graph
// must then do what it did before: the same values, dtypes, strides, errors and writes to inputs.

#include <ATen/ATen.h>
#include <gtest/gtest.h>
#include <torch/csrc/jit/api/compilation_unit.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include <cmath>
#include <map>
#include <optional>
#include <sstream>
#include <string>

#include "optimize/optimize.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {

using torch::jit::Graph;
using torch::jit::Node;

/// Lists the nodes other than constants and lists; ours are in capitals.
inline std::string outline(torch::jit::Block* block) {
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
  std::string compare(const std::string& body, const std::optional<std::string>& nodes) {
    SCOPED_TRACE(body);
    const auto graph = compile(body);
    const Outcome before = run(graph);
    optimize(graph, target);
    graph->lint();
    if (nodes) {
      EXPECT_EQ(outline(graph->block()), *nodes);
    }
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
  Target target;

 private:
  static bool isConstant(const std::string& name) { return name[0] == 'w' || name[0] == 'b'; }

  void expectSame(const at::Tensor& actual, const at::Tensor& expected) const {
    ASSERT_EQ(actual.sizes(), expected.sizes());
    ASSERT_EQ(actual.scalar_type(), expected.scalar_type());
    // The narrow precisions' tests have results of about 1.
    EXPECT_TRUE(at::allclose(actual, expected, 1e-5,
                             target.precision == Precision::Float32 ? 2e-5 : 0.12, true));
    for (std::int64_t i = 0; i < actual.dim() && actual.numel() > 0; ++i) {
      EXPECT_TRUE(actual.size(i) == 1 || actual.stride(i) == expected.stride(i))
          << actual.strides() << " for " << expected.strides();
    }
  }

  c10::InferenceMode mode_;
};

}  // namespace torchlink::optimizer

#include "load/writes.h"

#include <gtest/gtest.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/frontend/resolver.h>

namespace torchlink {
namespace {

// Returns the names of the arguments, of a, b and c, that a TorchScript body may change.
std::string writtenBy(const std::string& body) {
  torch::jit::CompilationUnit unit;
  unit.define(std::nullopt, "def f(a, b, c: List[Tensor]):\n" + body + "\n",
              torch::jit::nativeResolver(), nullptr);
  std::string names;
  for (char name = 'a';
       const bool written : writtenInputs(*toGraphFunction(unit.get_function("f")).graph())) {
    names += written ? std::string(1, name) : "";
    ++name;
  }
  return names;
}

TEST(WrittenInputs, AreNoneWhenOnlyNewTensorsChange) {
  EXPECT_EQ(writtenBy("  return (a + b).relu_()"), "");
  EXPECT_EQ(writtenBy("  return (a + 1).type_as(b).relu_()"), "");
  EXPECT_EQ(writtenBy("  return torch.einsum('ij,jk', [a, b]).relu_()"), "");
  EXPECT_EQ(writtenBy("  x = a + 1\n  y = torch.cat([x, b])\n  return x.add_(y)"), "");
  EXPECT_EQ(writtenBy("  return torch.batch_norm(a, None, None, b, b, False, .1, .1, False)"), "");
}

TEST(WrittenInputs, AreFoundThroughViews) {
  EXPECT_EQ(writtenBy("  return a.t()[0].copy_(b)"), "a");
  EXPECT_EQ(writtenBy("  return b.chunk(2)[0].zero_()"), "b");
  EXPECT_EQ(writtenBy("  return torch.add(a, a, out=b)"), "b");
  EXPECT_EQ(writtenBy("  return torch.dropout(a, .5, False).relu_()"), "a");
  EXPECT_EQ(writtenBy("  x = a + 1\n  x.zero_().set_(b)\n  return x.add_(1)"), "b");
  EXPECT_EQ(writtenBy("  return torch.batch_norm(a, None, None, b, b, True, .1, .1, False)"), "b");
}

TEST(WrittenInputs, AreFoundThroughContainers) {
  EXPECT_EQ(writtenBy("  return c[0].zero_()"), "c");
  EXPECT_EQ(writtenBy("  x = [a + 1]\n  x.append(b)\n  return x[1].zero_()"), "b");
  EXPECT_EQ(writtenBy("  x = [a + 1]\n  x.append(b)\n  return torch.cat(x).zero_()"), "");
  EXPECT_EQ(writtenBy("  return {'k': a}['k'].zero_()"), "a");
}

TEST(WrittenInputs, AreFoundThroughControlFlow) {
  EXPECT_EQ(writtenBy("  x = a + 1\n  if a.dim() > 1:\n    x = b\n  return x.zero_()"), "b");
  EXPECT_EQ(writtenBy("  x = a + 1\n  for i in range(3):\n    print(x.zero_())\n    x = b"), "b");
}

}  // namespace
}  // namespace torchlink

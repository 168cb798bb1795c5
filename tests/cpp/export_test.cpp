// What the shared cases cannot say about torch.export files.

#include <gtest/gtest.h>

#include "support/files.h"
#include "torchlink/torchlink.h"

namespace torchlink::test {
namespace {

Module loadExport(const std::string& name) { return Module::load(casesFolder() / (name + ".pt2")); }

std::string signatureOf(const std::string& name) { return loadExport(name).signature().toString(); }

TEST(Export, DescribesDerivedSizes) {
  EXPECT_EQ(signatureOf("exports_calls/derived_sizes"),
            "input  a: float32[2*batch + 1]\n"
            "input  b: float32[batch]\n"
            "input  c: float32[3*batch - 3]\n"
            "output tuple(float32[batch], float32[3*batch - 3])\n"
            "where  1 <= batch <= 20");
}

TEST(Export, DescribesStructures) {
  const Signature signature = loadExport("exports_calls/named_fields").signature();
  EXPECT_EQ(signature.inputs().at(0).toString(),
            "point: named tuple(x: float32[2], y: float32[2])");
  const Slot labels = signature.output().items().at(0).items().at(1);
  EXPECT_EQ(labels.name(), "labels");
  EXPECT_EQ(labels.type(), "Tensor");
  EXPECT_EQ(labels.dtype(), DType::Int64);
}

TEST(Export, DescribesConstantsAndDataDependentSizes) {
  EXPECT_EQ(loadExport("exports_calls/constant_inputs").signature().inputs().at(0).toString(),
            "count: int = 3");
  const Slot positions =
      loadExport("exports_graphs/data_dependent_sizes").signature().output().items().at(1);
  EXPECT_EQ(positions.shape(), (Shape{-1, 1}));
  EXPECT_EQ(positions.sizeNames(), (std::vector<std::string>{"?", "1"}));
}

TEST(Export, NamesTheSizesOfImages) {
  EXPECT_EQ(loadExport("architectures_vision/resnet").signature().inputs().at(0).toString(),
            "x: float32[batch, 3, height, width]");
}

TEST(Export, ListsTheProgramNamedModelFirst) {
  const std::vector<std::string> names = loadExport("exports_files/several").methodNames();
  ASSERT_EQ(names.size(), 3U);
  EXPECT_EQ(names.front(), "model");
}

TEST(Export, WritesBackAMutatedInput) {
  for (const std::string name : {"input_mutation", "input_mutation_decomposed"}) {
    const Tensor x = Tensor::ones({2});
    loadExport("exports_graphs/" + name).forward({x, Tensor::full({2}, 5)});
    EXPECT_EQ(x.toVector<float>(), (std::vector<float>{7, 2})) << name;
  }
}

TEST(Export, KeepsThePythonLineOfAFailure) {
  try {
    loadExport("exports_graphs/autocast")
        .call({Tensor::ones({2, 8}), Tensor::full({1}, 5, DType::Int64)});
    FAIL() << "nothing was thrown";
  } catch (const Error& error) {
    const std::string message = error.what();
    const std::size_t line = message.find("low = self.layer(x)[index]");
    ASSERT_NE(line, std::string::npos) << message;
    EXPECT_GT(line, message.find('\n')) << message;
  }
}

}  // namespace
}  // namespace torchlink::test

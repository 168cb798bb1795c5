#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "support/compare.h"
#include "support/errors.h"
#include "support/files.h"
#include "torchlink/torchlink.h"

namespace torchlink::test {
namespace {

using Floats = std::vector<float>;

Module typed(std::string_view method) {
  return Module::load(casesFolder() / "scripts/typed.pt").method(method);
}

Reader streamOf(ByteView rest, std::size_t mostAtOnce) {
  return [=](std::span<std::byte> to) mutable {
    const std::size_t count = std::min({to.size(), rest.size(), mostAtOnce});
    std::ranges::copy(rest.first(count), to.begin());
    rest = rest.subspan(count);
    return count;
  };
}

class EachFormat : public testing::TestWithParam<const char*> {
 protected:
  const Path path = casesFolder() / "basics" / GetParam();
  const Tensor input = Tensor::randn({3, 64}, 1);
  const Tensor expected = Module::load(path).forward({input});
};

INSTANTIATE_TEST_SUITE_P(Module, EachFormat, testing::Values("mlp.pt2", "mlp.pt"));

TEST_P(EachFormat, LoadsFromBytesThatAreThenReused) {
  Bytes bytes = readFile(path);
  const Module model = Module::load(ByteView(bytes));
  std::ranges::fill(bytes, std::byte{0});
  EXPECT_TRUE(matches(model.forward({input}), expected));
}

TEST_P(EachFormat, LoadsFromAStreamThatGivesLittleAtATime) {
  EXPECT_TRUE(matches(Module::load(streamOf(readFile(path), 1001)).forward({input}), expected));
}

// The target conformance-large runs this.
TEST(Conformance_large, DISABLED_LoadsOverTwoGibibytesFromBytesAndAStream) {
  const Tensor ids = Tensor::of(std::vector<std::int64_t>{0, 5, 1 << 20}, {3});
  for (const char* file : {"large/large.pt2", "large/large.pt"}) {
    const Tensor expected = Module::load(casesFolder() / file).forward({ids});
    const Bytes bytes = readFile(casesFolder() / file);
    EXPECT_TRUE(matches(Module::load(ByteView(bytes)).forward({ids}), expected));
    EXPECT_TRUE(matches(Module::load(streamOf(bytes, 1 << 20)).forward({ids}), expected));
  }
}

TEST_P(EachFormat, IsToldByContentAndOutlivesItsFile) {
  const TempFolder folder;
  const Path copy = folder.path() / u8"modèle 🙂.onnx";
  std::filesystem::copy_file(path, copy);
  const Module model = Module::load(copy);
  std::filesystem::resize_file(copy, 0);
  EXPECT_TRUE(matches(model.forward({input}), expected));
}

TEST_P(EachFormat, GivesItsExtraFiles) {
  const Module model = Module::load(path);
  EXPECT_EQ(model.extraFileNames(), std::vector<std::string>{"note.txt"});
  EXPECT_TRUE(std::ranges::equal(model.extraFile("note.txt"), bytesOfText("an MLP")));
  EXPECT_ERROR(model.extraFile("labels"), MissingKey, "'labels'", "note.txt");
}

TEST_P(EachFormat, TakesAStridedInput) {
  const Tensor strided = input.transpose(0, 1).contiguous().transpose(0, 1);
  EXPECT_TRUE(matches(Module::load(path).forward({strided}), expected));
}

TEST_P(EachFormat, NamesTheFixForFloat64) {
  try {
    Module::load(path).forward({input.to(DType::Float64)});
    FAIL();
  } catch (const Error& error) {
    const std::string message = error.what();
    EXPECT_LT(message.find("float64"), message.find('\n')) << message;
    EXPECT_LT(message.find("astype"), message.find('\n')) << message;
  }
}

TEST_P(EachFormat, IsRefusedOrRightWhenDamaged) {
  const Bytes bytes = readFile(path);
  std::mt19937 random(7);
  int refused = 0;
  for (int trial = 0; trial < 150; ++trial) {
    // The weights fill the middle, and the ends hold the structure.
    const std::size_t offset = random() % (trial % 3 == 0 ? bytes.size() : 2500);
    Bytes damaged = bytes;
    damaged[trial % 3 == 1 ? bytes.size() - 1 - offset : offset] ^= std::byte(1U << (random() % 8));
    try {
      EXPECT_TRUE(matches(Module::load(ByteView(damaged)).forward({input}), expected)) << trial;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::Model) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

TEST(Module, PassesOnWhatAStreamThrows) {
  const Reader broken = [](std::span<std::byte>) -> std::size_t { throw std::range_error("lost"); };
  EXPECT_THROW(Module::load(broken), std::range_error);
}

TEST(Module, ForwardRefusesAStructuredResult) {
  const Module model = Module::load(casesFolder() / "basics/masked.pt2");
  EXPECT_ERROR(model.forward({Tensor::ones({2, 4}), Tensor::ones({2, 4}, DType::Int64)}), WrongType,
               "one tensor", "kept", "call()");
}

TEST(Module, ListsItsMethodsWithForwardFirst) {
  const Module model = typed("same");
  EXPECT_EQ(model.methodNames().front(), "forward");
  EXPECT_EQ(std::ranges::count(model.methodNames(), "greet"), 1);
  EXPECT_ERROR(model.method("nothing"), MissingKey, "'nothing'", "greet");
}

TEST(Module, DescribesAnExport) {
  const Module model = Module::load(casesFolder() / "basics/masked.pt2");
  EXPECT_EQ(model.toString(),
            "torch.export model, method 'model', in float32\n"
            "input  values: float32[batch, seq]\n"
            "input  mask: int64[batch, seq]\n"
            "output dict(kept: float32[batch, seq], total: float32[batch])\n"
            "where  0 <= batch\n"
            "where  0 <= seq <= 512");
  const Slot mask = model.signature().inputs().at(1);
  EXPECT_EQ(mask.dtype(), DType::Int64);
  EXPECT_EQ(mask.shape(), (Shape{-1, -1}));
  EXPECT_EQ(model.signature().ranges().get("seq").get(1).toLong(), 512);
}

TEST(Module, DescribesAScript) {
  EXPECT_EQ(typed("forward").signature().toString(),
            "input  x: Tensor\n"
            "input  scale: float = 2.0\n"
            "input  shift: Optional[Tensor] = None\n"
            "output Tensor");
  EXPECT_EQ(typed("bump").signature().output().items().at(1).name(), "count");
}

TEST(Module, KeepsTheTracebackApartFromTheCause) {
  try {
    typed("greet").call({std::string("!x\0y", 4)});
    FAIL();
  } catch (const Error& error) {
    const std::string& message = error.message();
    EXPECT_TRUE(message.starts_with(std::string("greet: no: !x\0y\n", 16))) << message;
    EXPECT_NE(message.find("<--- HERE"), std::string::npos) << message;
  }
}

TEST(Module, ChangesAWritableInputAsPyTorchDoes) {
  const Module model = typed("double_in_place");
  const Tensor dense = Tensor::of(Floats{1, 2, 3, 4}, {2, 2});
  model.forward({dense});
  EXPECT_EQ(dense.toVector<float>(), (Floats{2, 4, 6, 8}));
  model.forward({dense.select(1, 0)});
  EXPECT_EQ(dense.toVector<float>(), (Floats{4, 4, 12, 8}));
}

TEST(Module, NeverWritesAReadOnlyInput) {
  Floats memory{1, 2};
  const Tensor input =
      Tensor::wrap({std::as_writable_bytes(std::span(memory)), nullptr, true}, DType::Float32, {2});
  EXPECT_EQ(typed("double_in_place").forward({input}).toVector<float>(), (Floats{3, 5}));
  EXPECT_TRUE(typed("same").forward({input}).isReadOnly());
  const Module compiled =
      Module::load(casesFolder() / "compiled/accumulator.pt2", {.allowNativeCode = true});
  EXPECT_EQ(compiled.forward({input}).toVector<float>(), (Floats{3, 5}));
  EXPECT_EQ(memory, (Floats{1, 2}));
}

TEST(Module, CopiesALayoutThatTheGraphCannotView) {
  const Tensor image = Tensor::randn({2, 3, 2, 2}, 1);
  EXPECT_TRUE(matches(typed("flat").forward({image.contiguous(MemoryFormat::ChannelsLast)}),
                      image.flatten()));
}

TEST(Module, GivesCopiesOfItsWeights) {
  for (const bool optimize : {true, false}) {
    const Module model = Module::load(casesFolder() / "scripts/weights.pt", {.optimize = optimize});
    const Value first = model.call({});
    first.get(0).toTensor().copyFrom(0);
    first.get(1).get(0).toTensor().copyFrom(0);
    const Value second = model.call({});
    EXPECT_EQ(second.get(0).toTensor().toVector<float>(), (Floats{0, 1, 2, 3, 4, 5}));
    EXPECT_EQ(second.get(1).get(0).toTensor().toVector<float>(), (Floats{3, 4, 5}));
  }
}

TEST(Module, SharesNoMemoryBetweenItsStateAndTheCaller) {
  const Module model = Module::load(casesFolder() / "scripts/counter.pt");
  const Tensor input = Tensor::ones({2});
  const Tensor total = model.call({input}).get(1).toTensor();
  input.copyFrom(5);
  const Value second = model.call({input});
  EXPECT_EQ(total.toVector<float>(), (Floats{1, 1}));
  EXPECT_EQ(second.get(2).toTensor().toVector<float>(), (Floats{1, 1}));
  EXPECT_EQ(model.method("count").call({}).toLong(), 2);
}

TEST(Options, AreReadFromADict) {
  const Options options = Options::from(Value::dict(
      {"device", "threads", "optimize", "allow_native_code"}, {"cuda:1", 3, false, true}));
  EXPECT_EQ(options.device, "cuda:1");
  EXPECT_EQ(options.threads, 3);
  EXPECT_FALSE(options.optimize);
  EXPECT_TRUE(options.allowNativeCode);
  EXPECT_ERROR(Options::from(Value::dict({"thread"}, {1})), WrongType, "'thread'", "threads");
  EXPECT_ERROR(Options::from(Value::dict({"threads"}, {"2"})), WrongType, "str", "int");
}

}  // namespace
}  // namespace torchlink::test

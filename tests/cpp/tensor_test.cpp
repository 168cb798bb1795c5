// Creating, sharing, reading and printing tensors.

#include "torchlink/tensor.h"

#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <future>
#include <numeric>

#include "support/compare.h"
#include "support/errors.h"
#include "support/samples.h"

namespace torchlink::test {
namespace {

using Floats = std::vector<float>;
using Longs = std::vector<std::int64_t>;

Value list(std::vector<Value> items) { return Value::list(std::move(items)); }

TEST(DTypes, AreFoundByName) {
  for (const DTypeInfo& row : dtypes()) {
    EXPECT_EQ(dtypeNamed(row.name), row.dtype);
    EXPECT_EQ(&info(row.dtype), &row);
  }
  EXPECT_ERROR(dtypeNamed("uint16"), WrongType, "uint16", "float32");
  EXPECT_ERROR(memoryFormatNamed("nhwc"), InvalidArgument, "nhwc", "channels_last");
}

TEST(Tensor, OfCopiesAndDescribes) {
  Floats data{1, 2, 3, 4, 5, 6};
  const Tensor tensor = Tensor::of(data, {-1, 3});
  data[0] = 9;
  EXPECT_EQ(tensor.toVector<float>(), (Floats{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(tensor.shape(), (Shape{2, 3}));
  EXPECT_EQ(tensor.strides(), (Shape{3, 1}));
  EXPECT_EQ(tensor.device(), "cpu");
  EXPECT_EQ(Tensor::of(Floats{7}, {}).ndim(), 0);
  EXPECT_EQ(Tensor::of(Floats{}, {3, 0}).numel(), 0);
}

TEST(Tensor, OfRefusesAShapeThatDoesNotFit) {
  const Floats six(6);
  EXPECT_ERROR(Tensor::of(six, {2, 2}), InvalidArgument, "[2, 2]", "4 elements", "got 6");
  EXPECT_ERROR(Tensor::of(six, {-1, 4}), InvalidArgument, "-1", "6 elements");
  EXPECT_ERROR(Tensor::of(six, {-1, -1}), InvalidArgument, "only one");
  EXPECT_ERROR(Tensor::of(six, {-2, -3}), InvalidArgument, "negative");
  EXPECT_ERROR(Tensor::of(Floats{}, {-1, 0}), InvalidArgument, "-1");
  EXPECT_ERROR(Tensor::of(Floats{}, {1LL << 32, 1LL << 32}), InvalidArgument, "too large");
  EXPECT_ERROR(Tensor::of(Floats{1}, Shape(128, 1)), InvalidArgument, "128", "127");
  EXPECT_ERROR(Tensor::zeros(Shape(65, 1)).sum(), InvalidArgument, "65", "64");
}

TEST(Tensor, ReadsAnyLayoutInLogicalOrderAtAnyAddress) {
  Samples samples(1);
  for (int round = 0; round < 600; ++round) {
    const auto [tensor, elements] = samples.tensor();
    SCOPED_TRACE(tensor.toString());
    const DType dtype = tensor.dtype();
    const bool swap = samples.below(2) == 0;
    const std::int64_t offset = samples.below(2) * samples.below(16);
    const SharedMemory memory = newMemory(offset + elements.size() + 1);
    memory.bytes.back() = std::byte{42};
    tensor.copyTo({memory.bytes.subspan(offset), dtype, swap});
    const auto written = memory.bytes.subspan(offset, elements.size());
    ASSERT_TRUE(std::ranges::equal(written, swap ? swapped(elements, dtype) : elements));
    ASSERT_EQ(memory.bytes.back(), std::byte{42});
    ASSERT_EQ(rawBytes(Tensor::of({written, dtype, swap}, tensor.shape())), elements);
    ASSERT_EQ(rawBytes(tensor.copy()), elements);
    ASSERT_TRUE(std::ranges::equal(tensor.contiguous().asDenseMemory().bytes, elements));
  }
}

TEST(Tensor, ReadsALargeStridedTensorInPieces) {
  const Tensor numbers = Tensor::arange(0, 600'006);
  for (const Shape& shape : {Shape{100'001, 3, 2}, Shape{2, 3, 100'001}, Shape{300'003, 1, 2}}) {
    const Tensor tensor = numbers.reshape(shape).transpose(0, 2);
    Bytes bytes(tensor.numel() * 8);
    tensor.copyTo({bytes, DType::Int64, true});
    EXPECT_TRUE(Tensor::of({bytes, DType::Int64, true}, tensor.shape()).allclose(tensor, 0, 0));
  }
}

TEST(Tensor, CopiesOnlyWithoutLoss) {
  const std::vector<std::pair<DType, std::string>> holders{
      {DType::Bool, "11111111111111"},         {DType::Uint8, "01011111111100"},
      {DType::Int8, "00111111111100"},         {DType::Int16, "00011100111100"},
      {DType::Int32, "00001100010100"},        {DType::Int64, "00000100000000"},
      {DType::Float16, "00000010111100"},      {DType::Bfloat16, "00000001111100"},
      {DType::Float32, "00000000111100"},      {DType::Float64, "00000000010100"},
      {DType::Complex64, "00000000111100"},    {DType::Complex128, "00000000010100"},
      {DType::Float8E4m3fn, "00000011111110"}, {DType::Float8E5m2, "00000011111101"}};
  for (const auto& [dtype, allowed] : holders) {
    const Tensor ones = Tensor::ones({3}, dtype);
    for (const DTypeInfo& wanted : dtypes()) {
      SCOPED_TRACE(std::string(info(dtype).name) + " as " + std::string(wanted.name));
      if (allowed[static_cast<std::size_t>(wanted.dtype)] == '0') {
        EXPECT_ERROR(ones.countAs(wanted.dtype), WrongType, std::string(wanted.name), "to(");
        continue;
      }
      Bytes bytes(ones.countAs(wanted.dtype) * wanted.size);
      ones.copyTo({bytes, wanted.dtype});
      const Tensor copied = Tensor::of({bytes, wanted.dtype}, {-1});
      EXPECT_TRUE(matches(copied.to(DType::Float64).sum(), Tensor::from(3, DType::Float64)));
    }
  }
  const std::array<std::complex<float>, 2> complex{{{1, 2}, {3, 4}}};
  EXPECT_EQ(Tensor::of(complex, {2}).toVector<double>(), (std::vector<double>{1, 2, 3, 4}));
  Floats small(3);
  EXPECT_ERROR(Tensor::of(complex, {2}).copyTo(small), InvalidArgument, "4 elements", "got 3");
}

TEST(Tensor, MakesBoolsZeroOrOne) {
  const SharedMemory memory = newMemory(37);
  std::ranges::fill(memory.bytes, std::byte{200});
  const Tensor wrapped = Tensor::wrap(memory, DType::Bool, {37});
  const Bytes ones(37, std::byte{1});
  EXPECT_TRUE(
      std::ranges::equal(Tensor::of({memory.bytes, DType::Bool}, {37}).asMemory().bytes, ones));
  EXPECT_EQ(rawBytes(wrapped), ones);
  EXPECT_EQ(wrapped.slice(0, 0, 4, 2).toVector<std::int64_t>(), (Longs{1, 1}));
}

TEST(Tensor, KeepsAndReportsItsMemoryFormat) {
  Floats stored(12);
  std::iota(stored.begin(), stored.end(), 0.0F);
  const Tensor image = Tensor::of(stored, MemoryFormat::ChannelsLast, {1, 3, 2, 2});
  EXPECT_EQ(image.toVector<float>(), (Floats{0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11}));
  EXPECT_EQ(image.strides(), (Shape{12, 1, 6, 3}));
  EXPECT_EQ(image.mul(2).to(DType::Float16).copy().memoryFormat(), MemoryFormat::ChannelsLast);
  EXPECT_TRUE(matches(
      Tensor::wrap(image.asDenseMemory(), DType::Float32, MemoryFormat::ChannelsLast, {1, 3, 2, 2}),
      image));
  EXPECT_EQ(image.transpose(2, 3).memoryFormat(), MemoryFormat::Strided);
  EXPECT_ERROR(image.transpose(2, 3).asDenseMemory(), InvalidArgument, "contiguous()");

  for (const Shape& shape : {Shape{2, 3, 4, 5}, {2, 1, 4, 5}, {2, 3, 1, 1}, {2, 3, 1, 4, 5}}) {
    const auto last = shape.size() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
    const Tensor made = Tensor::zeros(shape, DType::Float32, last);
    EXPECT_EQ(made.memoryFormat(), last);
    EXPECT_EQ(made.contiguous().memoryFormat(), MemoryFormat::Contiguous);
    EXPECT_EQ(Tensor::zeros(shape).contiguous(last).strides(), made.strides());
  }
}

TEST(Tensor, WrapSharesMemoryAndHoldsItsOwner) {
  SharedMemory memory = newMemory(16);
  const std::weak_ptr<void> owner = memory.owner;
  const std::byte* address = memory.bytes.data();
  Tensor view = Tensor::wrap(std::move(memory), DType::Float32, {2, -1}).select(0, 1);
  view.copyFrom(2.5);
  SharedMemory shared = view.asMemory();
  view = Tensor();
  EXPECT_FALSE(owner.expired());
  EXPECT_EQ(shared.bytes.data(), address + 8);
  EXPECT_EQ(Tensor::of({shared.bytes, DType::Float32}, {2}).toVector<float>(), (Floats{2.5, 2.5}));
  shared = {};
  EXPECT_TRUE(owner.expired());
}

TEST(Tensor, WrapRefusesMemoryThatDoesNotFit) {
  const SharedMemory memory = newMemory(24);
  const SharedMemory odd{memory.bytes.subspan(1, 8), memory.owner};
  const DType dtype = DType::Float32;
  EXPECT_ERROR(Tensor::wrap(odd, dtype, {2}), InvalidArgument, "aligned", "Tensor.of");
  EXPECT_ERROR(Tensor::wrap(memory, dtype, {7}), InvalidArgument, "28 bytes", "24 bytes");
  EXPECT_ERROR(Tensor::wrap(memory, dtype, {5}), InvalidArgument, "20 bytes", "24 bytes");
  EXPECT_ERROR(Tensor::wrapStrided(memory, dtype, {2, 3}, {4, 1}), InvalidArgument, "24 bytes");
  EXPECT_ERROR(Tensor::wrapStrided(memory, dtype, {5}, {1LL << 62}), InvalidArgument, "24 bytes");
  EXPECT_ERROR(Tensor::wrapStrided(memory, dtype, {2}, {-1}), InvalidArgument, "negative");
  EXPECT_ERROR(Tensor::wrapStrided(memory, dtype, {2}, {}), InvalidArgument, "each size");
  EXPECT_EQ(memory.owner.use_count(), 2);
  EXPECT_TRUE(Tensor::wrap({}, dtype, {0, 2}).toVector<float>().empty());
}

TEST(Tensor, StaysReadOnlyThroughEveryView) {
  const Tensor tensor = Tensor::wrap(newMemory(24, true), DType::Float32, {2, 3});
  for (const Tensor& view : {tensor, tensor.reshape({6}), tensor.transpose(0, 1).select(0, 1),
                             tensor.to(DType::Float32), tensor.toDevice("cpu")}) {
    EXPECT_TRUE(view.isReadOnly());
    EXPECT_TRUE(view.asMemory().readOnly);
    EXPECT_ERROR(view.copyFrom(1), InvalidArgument, "read-only");
  }
  EXPECT_FALSE(tensor.copy().isReadOnly());
  EXPECT_FALSE(tensor.add(0).isReadOnly());
}

TEST(Tensor, SharesMemoryOnlyThroughViews) {
  const Tensor x = Tensor::ones({2, 2}, DType::Uint8);
  const std::vector views{x.reshape({4}),   x.flatten(),    x.permute({1, 0}), x.transpose(0, 1),
                          x.squeeze(),      x.unsqueeze(0), x.select(0, 1),    x.slice(1, 0, 1),
                          x.expand({2, 2}), x.contiguous(), x.to(DType::Uint8)};
  // Each of these changes nothing, so ATen could have returned its argument.
  const std::vector copies{
      x.copy(),      Tensor::from(x), Tensor::cat({x}), Tensor::stack({x}),
      x.pad({0, 0}), x.flip({}),      x.resize(2, 2),   x.resize(2, 2, "nearest"),
      x.round(),     x.abs(),         x.pow(1),         x.clamp(x, Value())};
  x.copyFrom(5);
  for (const Tensor& view : views) {
    EXPECT_EQ(view.toVector<std::int64_t>()[0], 5);
  }
  for (const Tensor& copy : copies) {
    EXPECT_EQ(copy.toVector<std::int64_t>()[0], 1);
  }
}

TEST(Tensor, CopiesIntoTheMemoryThatItWraps) {
  const Tensor tensor = Tensor::arange(0, 4).reshape({2, 2});
  tensor.transpose(0, 1).copyTo({tensor.asMemory().bytes, DType::Int64});
  EXPECT_EQ(tensor.toVector<std::int64_t>(), (Longs{0, 2, 1, 3}));
}

TEST(Tensor, FromPicksTheFirstDTypeThatHoldsAll) {
  EXPECT_EQ(Tensor::from(list({true, false})).dtype(), DType::Bool);
  EXPECT_TRUE(matches(Tensor::from(list({true, 2})), Tensor::of(Longs{1, 2}, {2})));
  EXPECT_TRUE(matches(Tensor::from(list({list({1.5, 2}), Value::tuple({3, true})})),
                      Tensor::of(Floats{1.5, 2, 3, 1}, {2, 2})));
  EXPECT_TRUE(matches(Tensor::from(list({list({}), list({})})), Tensor::zeros({2, 0})));
  EXPECT_TRUE(matches(Tensor::from(list({Tensor::arange(0, 2), list({2, 3})})),
                      Tensor::arange(0, 4).reshape({2, 2})));
  EXPECT_EQ(Tensor::from(Tensor::ones({2}, DType::Float16)).dtype(), DType::Float16);
  EXPECT_EQ(Tensor::from(list({2.0, INT64_MAX}), DType::Int64).toVector<std::int64_t>(),
            (Longs{2, INT64_MAX}));
}

TEST(Tensor, FromRefusesWhatItWouldChange) {
  EXPECT_ERROR(Tensor::from(list({list({1, 2}), list({3})})), InvalidArgument, "ragged", "[2]");
  EXPECT_ERROR(Tensor::from(list({list({1}), 2})), InvalidArgument, "ragged");
  EXPECT_ERROR(Tensor::from(list({1, list({})})), InvalidArgument, "ragged");
  EXPECT_ERROR(Tensor::from(list({1, Tensor::ones({2})})), InvalidArgument, "ragged");
  EXPECT_ERROR(Tensor::from(list({1, "2"})), WrongType, "str");
  EXPECT_ERROR(Tensor::from(Value()), WrongType, "None");
  EXPECT_ERROR(Tensor::from(1.5, DType::Int32), InvalidArgument, "int32", "1.5");
  EXPECT_ERROR(Tensor::from(std::int64_t{1} << 40, DType::Int32), InvalidArgument, "int32");
  EXPECT_ERROR(Tensor::from(-1, DType::Uint8), InvalidArgument, "uint8", "-1");
  EXPECT_ERROR(Tensor::from(2, DType::Bool), InvalidArgument, "bool");
  EXPECT_ERROR(Tensor::from(0x1p63, DType::Int64), InvalidArgument, "int64");
  EXPECT_ERROR(Tensor::from(std::nan(""), DType::Int64), InvalidArgument, "nan");
  EXPECT_ERROR(Tensor::from(1e300), InvalidArgument, "float32", "1e+300");
  EXPECT_ERROR(Tensor::from(500, DType::Float8E4m3fn), InvalidArgument, "500");
  EXPECT_ERROR(Tensor::from(Tensor::from(1.5), DType::Int32), InvalidArgument, "int32");
  EXPECT_ERROR(Tensor::from(Tensor::from(1e9), DType::Float16), InvalidArgument, "float16");
}

TEST(Tensor, UndefinedRefusesEveryUse) {
  const Tensor none = Tensor::undefined();
  EXPECT_FALSE(none.isDefined());
  EXPECT_EQ(none.toString(), "tensor(undefined)");
  EXPECT_ERROR(none.shape(), InvalidState, "undefined");
  EXPECT_ERROR(none.dtype(), InvalidState, "undefined");
  EXPECT_ERROR(none.memoryFormat(), InvalidState, "undefined");
  EXPECT_ERROR(none.isReadOnly(), InvalidState, "undefined");
  EXPECT_ERROR(none.toVector<float>(), InvalidState, "undefined");
  EXPECT_ERROR(none.asMemory(), InvalidState, "undefined");
  EXPECT_ERROR(none.copy(), InvalidState, "undefined");
  EXPECT_ERROR(none.copyFrom(1), InvalidState, "undefined");
  EXPECT_ERROR(Tensor::from(none), InvalidState, "undefined");
}

TEST(Tensor, PrintsItsElementsShapeAndDType) {
  EXPECT_EQ(Tensor::from(true).toString(), "tensor(True, shape=[], dtype=bool)");
  EXPECT_EQ(Tensor::zeros({2, 0}).toString(), "tensor([], shape=[2, 0], dtype=float32)");
  EXPECT_EQ(Tensor::of(Floats{1, 0.1F, -20.5, NAN}, {2, 2}).transpose(0, 1).toString(),
            "tensor([[  1.0, -20.5],\n        [  0.1,   nan]], shape=[2, 2], dtype=float32)");
  EXPECT_EQ(Tensor::arange(0, 5000).toString(),
            "tensor([0, 1, 2, ..., 4997, 4998, 4999], shape=[5000], dtype=int64)");
  EXPECT_EQ(Tensor::of(std::array{std::complex<double>(1, -2)}, {}).toString(),
            "tensor(1.0-2.0j, shape=[], dtype=complex128)");
  EXPECT_LT(Tensor::from(1).expand(Shape(50, 2)).toString().size(), 100'000U);
}

TEST(Tensor, ReadsAStridedTensorOfTheHighestRank) {
  Shape shape(127, 1);
  Shape strides(127, 0);
  shape.front() = shape.back() = strides.back() = 2;
  strides.front() = 1;
  const Tensor tensor =
      Tensor::wrapStrided(Tensor::arange(0, 4).asMemory(), DType::Int64, shape, strides);
  for (const Tensor& same : {tensor, tensor.copy(), tensor.contiguous(), tensor.flatten(),
                             tensor.to(DType::Int8), Tensor::fromByteArray(tensor.toByteArray())}) {
    EXPECT_EQ(same.toVector<std::int64_t>(), (Longs{0, 2, 1, 3}));
  }
}

TEST(Tensor, IsReadByManyThreadsAtOnce) {
  const Tensor shared = Tensor::arange(0, 120'000).reshape({400, 300});
  std::vector<std::future<void>> threads;
  threads.reserve(8);
  for (std::int64_t offset = 0; offset < 8; ++offset) {
    threads.push_back(std::async(std::launch::async, [&shared, offset] {
      for (int round = 0; round < 10; ++round) {
        const Tensor sum = shared.transpose(0, 1).add(offset);
        EXPECT_EQ(sum.toVector<std::int64_t>()[1], 300 + offset);
      }
    }));
  }
  for (std::future<void>& thread : threads) {
    thread.get();
  }
}

// Untouched zeros take no memory.
TEST(Tensor, PassesTwoAndFourGibibytes) {
  for (const std::int64_t size : {(std::int64_t{1} << 31) + 5, (std::int64_t{1} << 32) + 5}) {
    const Tensor tensor = Tensor::zeros({size}, DType::Uint8);
    tensor.select(0, size - 2).copyFrom(7);
    EXPECT_EQ(tensor.numel(), size);
    EXPECT_EQ(tensor.countAs(DType::Float32), size);
    EXPECT_EQ(tensor.slice(0, -3, size).toVector<std::int64_t>(), (Longs{0, 7, 0}));
    EXPECT_EQ(tensor.slice(0, 0, size, size - 2).toVector<std::int64_t>(), (Longs{0, 7}));
    EXPECT_EQ(tensor.serializedSize(), size + 11U);
    EXPECT_TRUE(tensor.toString().starts_with("tensor([0, 0, 0, ..., 0, 7, 0]"));
    const Tensor wrapped = Tensor::wrap(tensor.asDenseMemory(), DType::Uint8, {-1});
    EXPECT_EQ(wrapped.select(0, -2).toVector<std::int64_t>(), (Longs{7}));
  }
}

}  // namespace
}  // namespace torchlink::test

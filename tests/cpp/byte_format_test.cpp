#include <gtest/gtest.h>

#include <sstream>

#include "support/compare.h"
#include "support/errors.h"
#include "support/samples.h"

namespace torchlink::test {
namespace {

Bytes hex(const std::string& text) {
  std::istringstream digits(text);
  Bytes bytes;
  for (int byte = 0; digits >> std::hex >> byte;) {
    bytes.push_back(static_cast<std::byte>(byte));
  }
  return bytes;
}

Value read(const std::string& text) { return Value::fromByteArray(hex(text)); }

TEST(ByteFormat, MatchesTheWorkedExamples) {
  const std::vector<std::pair<Value, std::string>> examples{
      {Value(), "00"},
      {true, "05 01"},
      {1, "04 00 00 00 00 00 00 00 01"},
      {1.5, "03 3f f8 00 00 00 00 00 00"},
      {"hi", "02 00 00 00 02 68 69"},
      {Tensor::of(std::vector<float>{1, -2}, {1, 2}),
       "01 06 02 00 00 00 01 00 00 00 02 3f 80 00 00 c0 00 00 00"},
      {Tensor::from(7), "01 04 00 00 00 00 00 00 00 00 07"},
      {Tensor::arange(1, 4, 1, DType::Uint8), "01 00 01 00 00 00 03 01 02 03"},
      {Tensor::of(std::vector{std::complex<float>(1, -2)}, {}), "01 09 00 3f 80 00 00 c0 00 00 00"},
      {Value::tuple({Value(), false}), "40 00 00 00 02 00 05 00"},
      {Value::list({}), "41 00 00 00 00"},
      {Value::dict({"a"}, {true}), "42 00 00 00 01 02 00 00 00 01 61 05 01"},
      {Value::namedTuple({"a"}, {true}), "43 00 00 00 01 00 00 00 01 61 05 01"},
      {Tensor(), "44"},
      {Tensor::zeros({0, 1LL << 31}), "45 06 02 00 00 00 00 00 00 00 00 00 00 00 00 80 00 00 00"}};
  for (const auto& [value, text] : examples) {
    EXPECT_EQ(value.toByteArray(), hex(text)) << text;
    EXPECT_TRUE(matches(read(text), value));
    if (value.kind() == ValueKind::Tensor) {
      const Bytes own = hex(text.starts_with("01") ? text.substr(3) : text);
      EXPECT_EQ(value.toTensor().toByteArray(), own) << text;
      EXPECT_TRUE(matches(Tensor::fromByteArray(own), value));
    }
  }
}

TEST(ByteFormat, ReadsAnyNonZeroByteAsTrue) {
  EXPECT_TRUE(read("05 80").toBool());
  const Tensor bools = Tensor::fromByteArray(hex("0b 01 00 00 00 02 00 fe"));
  EXPECT_TRUE(std::ranges::equal(bools.asMemory().bytes, hex("00 01")));
}

TEST(ByteFormat, KeepsEveryBitOfAnyTensor) {
  Samples samples(2);
  for (int round = 0; round < 400; ++round) {
    const auto [tensor, elements] = samples.tensor();
    SCOPED_TRACE(tensor.toString());
    Bytes bytes(tensor.serializedSize());
    tensor.serialize(bytes);
    ASSERT_EQ(Bytes(bytes.begin() + 2 + (std::ptrdiff_t{4} * tensor.ndim()), bytes.end()),
              swapped(elements, tensor.dtype()));
    const Tensor back = Tensor::fromByteArray(bytes);
    ASSERT_EQ(back.shape(), tensor.shape());
    ASSERT_EQ(back.dtype(), tensor.dtype());
    ASSERT_EQ(rawBytes(back), elements);
  }
  const Tensor highest = Tensor::ones(Shape(127, 1));
  EXPECT_TRUE(matches(Tensor::fromByteArray(highest.toByteArray()), highest));
}

TEST(ByteFormat, KeepsAnyValueAndRefusesItCutOrExtended) {
  Samples samples(3);
  for (int round = 0; round < 200; ++round) {
    const Value value = samples.value(3);
    Bytes bytes = value.toByteArray();
    ASSERT_EQ(bytes.size(), value.serializedSize());
    ASSERT_TRUE(matches(Value::fromByteArray(bytes), value));
    for (std::size_t size = 0; size < bytes.size(); size += 1 + (size / 8)) {
      EXPECT_ERROR(Value::fromByteArray(std::span(bytes).first(size)), InvalidArgument,
                   "truncated");
    }
    bytes.emplace_back();
    EXPECT_ERROR(Value::fromByteArray(bytes), InvalidArgument, "left over");
    EXPECT_ERROR(value.serialize(bytes), InvalidArgument, "exactly");
  }
}

TEST(ByteFormat, ReadsOrRefusesDamagedBytes) {
  Samples samples(4);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    Bytes bytes = samples.value(2).toByteArray();
    const std::int64_t place = samples.below(std::min<std::size_t>(bytes.size(), 40));
    bytes[place] = static_cast<std::byte>(samples.below(256));
    try {
      EXPECT_LE(Value::fromByteArray(bytes).serializedSize(), bytes.size());
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::InvalidArgument) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(ByteFormat, ChecksLengthsBeforeItAllocates) {
  EXPECT_ERROR(read("02 7f ff ff ff"), InvalidArgument, "truncated", "2147483647");
  EXPECT_ERROR(read("41 7f ff ff ff 00"), InvalidArgument, "truncated", "2147483647");
  EXPECT_ERROR(read("41 ff ff ff ff"), InvalidArgument, "negative");
  EXPECT_ERROR(read("01 06 01 ff ff ff ff"), InvalidArgument, "negative");
  EXPECT_ERROR(read("01 06 02 7f ff ff ff 00 ff ff ff"), InvalidArgument, "truncated");
  EXPECT_ERROR(read("01 06 03 40 00 00 00 40 00 00 00 40 00 00 00"), InvalidArgument, "too large");
  const Tensor huge = Tensor::from(1).expand({1LL << 59});
  EXPECT_ERROR(Value::list({huge, huge, huge, huge}).serializedSize(), InvalidArgument,
               "too large");
}

TEST(ByteFormat, NamesWhatItDoesNotKnow) {
  EXPECT_ERROR(read("06"), InvalidArgument, "tag 6");
  EXPECT_ERROR(read("01 0c 00 00"), InvalidArgument, "12", "qint8");
  EXPECT_ERROR(read("01 ff 00 00"), InvalidArgument, "255");
  EXPECT_ERROR(read("01 06 80"), InvalidArgument, "rank 128");
  EXPECT_ERROR(read("02 00 00 00 01 ff"), InvalidArgument, "UTF-8");
  EXPECT_ERROR(read("42 00 00 00 01 00 00"), InvalidArgument, "key", "None");
  EXPECT_ERROR(read("43 00 00 00 02 00 00 00 00 00 00 00 00 00 00"), InvalidArgument, "twice");
}

TEST(ByteFormat, BoundsNesting) {
  const auto nested = [](int depth) {
    std::string text;
    for (int i = 0; i < depth; ++i) {
      text += "41 00 00 00 01 ";
    }
    return text + "00";
  };
  EXPECT_EQ(read(nested(maxNesting)).toByteArray(), hex(nested(maxNesting)));
  EXPECT_ERROR(read(nested(maxNesting + 1)), InvalidArgument, "nested", "100");
  EXPECT_ERROR(read(nested(50'000)), InvalidArgument, "nested", "100");
}

}  // namespace
}  // namespace torchlink::test

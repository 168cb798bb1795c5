#include "torchlink/value.h"

#include <gtest/gtest.h>

#include "support/compare.h"
#include "support/errors.h"

namespace torchlink::test {
namespace {

TEST(Value, NamesBothKindsWhenAskedForAnother) {
  EXPECT_EQ(Value(3).toDouble(), 3.0);
  EXPECT_ERROR(Value(1.0).toLong(), WrongType, "int", "float");
  EXPECT_ERROR(Value(1).toBool(), WrongType, "bool", "int");
  EXPECT_ERROR(Value(true).toDouble(), WrongType, "float", "bool");
  EXPECT_ERROR(Value().toText(), WrongType, "str", "None");
  EXPECT_ERROR(Value::list({}).toTensor(), WrongType, "tensor", "list");
  EXPECT_ERROR(Value("text").size(), WrongType, "list", "str");
  EXPECT_ERROR(Value::tuple({1}).get("name"), WrongType, "dict", "got tuple");
}

TEST(Value, FindsItemsByPositionAndByKey) {
  const Value pair = Value::namedTuple({"z", "a"}, {1, 2});
  EXPECT_EQ(pair.get("a").toLong(), 2);
  EXPECT_EQ(pair.get(0).toLong(), 1);
  EXPECT_EQ(pair.get(-1).toLong(), 2);
  EXPECT_ERROR(pair.get(2), OutOfRange, "index 2", "size 2");
  EXPECT_ERROR(pair.get(INT64_MIN), OutOfRange, "size 2");
  EXPECT_ERROR(pair.get("b\n"), MissingKey, "'b\\n'", "['z', 'a']");

  const Value dict = Value::dict({"7", 7, -1}, {"text", "int", "negative"});
  EXPECT_EQ(dict.get("7").toText(), "text");
  EXPECT_EQ(dict.get(7).toText(), "int");
  EXPECT_EQ(dict.get(-1).toText(), "negative");
  EXPECT_ERROR(dict.get(0), MissingKey, "0", "['7', 7, -1]");
}

TEST(Value, KeepsTheOrderOfManyKeys) {
  std::vector<Value> keys;
  keys.reserve(50'000);
  for (std::int64_t i = 0; i < 50'000; ++i) {
    keys.emplace_back(i * 7919 % 50'000);
  }
  const Value dict = Value::dict(keys, keys);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    ASSERT_EQ(dict.keys()[i].toLong(), keys[i].toLong());
    ASSERT_EQ(dict.get(keys[i].toLong()).toLong(), keys[i].toLong());
  }
}

TEST(Value, RefusesBadKeys) {
  EXPECT_ERROR(Value::dict({"a", 1, "a"}, {1, 2, 3}), InvalidArgument, "'a'", "twice");
  EXPECT_ERROR(Value::namedTuple({"a", "a"}, {1, 2}), InvalidArgument, "'a'", "twice");
  EXPECT_ERROR(Value::dict({1.5}, {1}), WrongType, "float");
  EXPECT_ERROR(Value::dict({"a"}, {}), InvalidArgument, "1 for 0");
}

TEST(Value, HoldsOnlyStandardUtf8) {
  const std::string text("a\0\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf", 11);
  EXPECT_EQ(Value(text).toText(), text);
  // A stray byte, a cut character, overlong forms, a surrogate and a code past the last.
  for (const std::string bad : {"\x80", "\xe2\x82", "\xe2\x82z", "\xc0\x80", "\xe0\x9f\xbf",
                                "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"}) {
    EXPECT_ERROR(Value("ok" + bad), InvalidArgument, "UTF-8", "byte 2");
  }
}

TEST(Value, BoundsItsDepthAndItsExpandedSize) {
  Value deep;
  for (int depth = 0; depth < maxNesting; ++depth) {
    deep = Value::list({deep});
  }
  EXPECT_ERROR(Value::dict({"a"}, {deep}), InvalidArgument, "nested", "100");

  Value wide;
  for (int depth = 0; depth < 30; ++depth) {
    wide = Value::tuple({wide, wide});
  }
  EXPECT_ERROR(Value::tuple({wide, wide}), InvalidArgument, "2147483647");
  EXPECT_LT(wide.toString().size(), 200'000U);
}

TEST(Value, PrintsAsPythonDoes) {
  const Value value = Value::dict(
      {"a'\n", 2},
      {Value::list({Value(), true, 1.0, 1e16, 100000.0, 0.1}),
       Value::namedTuple({"x", "y"}, {Value::tuple({1}), Tensor::arange(9, 11).unsqueeze(1)})});
  EXPECT_EQ(value.toString(),
            "{'a\\'\\n': [None, True, 1.0, 1e+16, 100000.0, 0.1], "
            "2: (x=(1,), y=tensor([[9], [10]], shape=[2, 1], dtype=int64))}");
}

TEST(Value, SharesItsTensors) {
  const Tensor tensor = Tensor::zeros({2});
  Value::list({tensor}).get(0).toTensor().copyFrom(1);
  EXPECT_TRUE(matches(tensor, Tensor::ones({2})));
}

TEST(Comparer, NoticesEachKindOfDifference) {
  const Tensor tensor = Tensor::from(Value::list({100.0, 1.0}));
  EXPECT_TRUE(matches(tensor.add(0.5), tensor, 0.01));
  EXPECT_FALSE(matches(tensor.add(2), tensor, 0.01));
  EXPECT_FALSE(matches(tensor.mul(std::nan("")), tensor, 0.01));
  EXPECT_FALSE(matches(tensor, tensor.div(0), 0.01));
  EXPECT_FALSE(matches(tensor.to(DType::Float64), tensor));
  EXPECT_FALSE(matches(tensor.unsqueeze(0), tensor));
  EXPECT_FALSE(matches(Tensor(), tensor));
  EXPECT_FALSE(matches(Tensor::from(INT64_MAX), Tensor::from(INT64_MAX - 1), 0.01));
  EXPECT_FALSE(matches(Value::tuple({1}), Value::list({1})));
  EXPECT_FALSE(matches(Value::list({1}), Value::list({2})));
  EXPECT_FALSE(matches(Value::dict({"a", "b"}, {1, 1}), Value::dict({"b", "a"}, {1, 1})));
}

}  // namespace
}  // namespace torchlink::test

#include "torchlink/index.h"

#include <gtest/gtest.h>

#include "support/compare.h"
#include "support/errors.h"
#include "support/samples.h"

namespace torchlink::test {
namespace {

using Longs = std::vector<std::int64_t>;

Tensor grid() { return Tensor::arange(0, 12).reshape({3, 4}); }

Tensor longs(const Longs& numbers, const Shape& shape = {-1}) { return Tensor::of(numbers, shape); }

Index range(std::optional<std::int64_t> start, std::optional<std::int64_t> stop,
            std::int64_t step = 1) {
  return {Index::Slice{start, stop, step}};
}

const Index rest{Index::Ellipsis{}};

TEST(Index, SelectsAsPyTorchDoes) {
  EXPECT_TRUE(matches(grid().index({}), grid()));
  EXPECT_TRUE(matches(grid().index({{1}, {-1}}), longs({7}, {})));
  EXPECT_TRUE(
      matches(grid().index({range(1, {}), range({}, {}, 3)}), longs({4, 7, 8, 11}, {2, 2})));
  EXPECT_TRUE(matches(grid().index({range(INT64_MIN, INT64_MAX, INT64_MAX), {1}}), longs({1})));
  EXPECT_TRUE(matches(grid().index({{Index::NewAxis{}}, rest, {0}}), longs({0, 4, 8}, {1, 3})));
  EXPECT_TRUE(matches(grid().index({{longs({2, 0})}, {longs({-1, 1})}}), longs({11, 1})));
  EXPECT_TRUE(matches(grid().index({rest, {longs({3})}}), longs({3, 7, 11}, {3, 1})));
  EXPECT_TRUE(matches(grid().index({{grid().gt(9)}}), longs({10, 11})));
}

TEST(Index, RefusesWhatIsNotThere) {
  EXPECT_ERROR(grid().index({{3}}), OutOfRange, "index 3", "3");
  EXPECT_ERROR(grid().index({{INT64_MIN}}), OutOfRange, "index");
  EXPECT_ERROR(grid().index({{0}, {0}, {0}}), OutOfRange, "too many", "[3, 4]");
  EXPECT_ERROR(grid().index({rest, rest}), OutOfRange, "ellipsis");
  EXPECT_ERROR(grid().index({rest, {longs({-5})}}), OutOfRange, "index -5", "size 4");
  EXPECT_ERROR(grid().index({{Tensor::ones({2}, DType::Bool)}}), OutOfRange, "mask");
  EXPECT_ERROR(grid().index({range({}, {}, -1)}), InvalidArgument, "step", "flip");
  EXPECT_ERROR(grid().index({{Tensor::zeros({1})}}), WrongType, "float32");
  EXPECT_ERROR(grid().index({{Tensor()}}), InvalidState, "undefined");
}

TEST(Index, AssignsNumbersListsAndTensors) {
  const Tensor tensor = grid();
  tensor.indexPut({{0}}, -1);
  tensor.indexPut({range(1, {}), {0}}, Value::list({20, 30}));
  tensor.indexPut({{tensor.eq(11)}}, Tensor::from(2.75));
  tensor.index({{1}, range(2, 4)}).copyFrom(Tensor::ones({1}, DType::Float16));
  EXPECT_TRUE(matches(tensor, longs({-1, -1, -1, -1, 20, 5, 1, 1, 30, 9, 10, 2}, {3, 4})));
  tensor.indexPut({}, 0);
  EXPECT_TRUE(matches(tensor, Tensor::zeros({3, 4}, DType::Int64)));
}

TEST(Index, ReadsASourceWholeBeforeItWritesOverIt) {
  const Tensor row = Tensor::arange(0, 4);
  row.indexPut({range(1, {})}, row.slice(0, 0, 3));
  EXPECT_TRUE(matches(row, longs({0, 0, 1, 2})));
  const Tensor square = Tensor::arange(0, 4).reshape({2, 2});
  square.copyFrom(Tensor::wrapStrided(square.asMemory(), DType::Int64, {2, 2}, {1, 2}));
  EXPECT_TRUE(matches(square, longs({0, 2, 1, 3}, {2, 2})));
}

TEST(Index, WritesNothingIfItFails) {
  const Tensor tensor = grid();
  EXPECT_ERROR(tensor.indexPut({{longs({0, 3})}}, -1), OutOfRange, "index 3");
  EXPECT_ERROR(tensor.indexPut({{0}}, 1.5), InvalidArgument, "int64", "1.5");
  EXPECT_ERROR(tensor.copyFrom(Tensor::ones({3})), InvalidArgument, "copyFrom", "4", "3");
  EXPECT_ERROR(tensor.copyFrom("1"), WrongType, "str");
  EXPECT_ERROR(tensor.expand({2, 3, 4}).copyFrom(0), InvalidArgument, "expanded");
  SharedMemory memory = tensor.asMemory();
  memory.readOnly = true;
  EXPECT_ERROR(Tensor::wrap(memory, DType::Int64, {12}).indexPut({{0}}, 1), InvalidArgument,
               "read-only");
  EXPECT_TRUE(matches(tensor, grid()));
}

}  // namespace
}  // namespace torchlink::test

#include "core/aten.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "../support/errors.h"

namespace torchlink {
namespace {

TEST(FromAten, NamesADTypeOrLayoutThatTheFacadeLacks) {
  EXPECT_ERROR(fromAten(at::empty({2}, at::kUInt16)), WrongType, "uint16");
  EXPECT_ERROR(fromAten(at::ones({2}).to_sparse()), WrongType, "sparse");
  EXPECT_ERROR(fromAten(at::empty({2}, at::kMeta)), WrongType, "meta");
  EXPECT_FALSE(toAten(fromAten(at::Tensor())).defined());
}

TEST(FromAten, ResolvesLazyConjugationAndNegation) {
  const at::Tensor number = at::complex(at::ones({1}), at::full({1}, 2.0));
  EXPECT_EQ(fromAten(number.conj()).toVector<float>(), (std::vector<float>{1, -2}));
  EXPECT_EQ(fromAten(at::imag(number.conj())).toVector<float>(), (std::vector<float>{-2}));
}

TEST(FromAten, PinsTheStorage) {
  const at::Tensor tensor = at::ones({2});
  const SharedMemory memory = fromAten(tensor.select(0, 0)).asMemory();
  EXPECT_THROW(tensor.alias().resize_({1000}), c10::Error);
  EXPECT_EQ(tensor.data_ptr(), memory.bytes.data());
}

TEST(Allocate, LeavesTheThreadsModeAsItWas) {
  EXPECT_TRUE(toAten(Tensor::zeros({2})).is_inference());
  EXPECT_FALSE(c10::InferenceMode::is_enabled());
}

}  // namespace
}  // namespace torchlink

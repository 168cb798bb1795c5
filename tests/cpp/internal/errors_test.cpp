#include "core/errors.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "core/threads.h"

namespace torchlink {
namespace {

template <class Job>
ErrorKind kindThrownBy(Job job) {
  try {
    guarded("op", ErrorKind::InvalidArgument, {}, job);
  } catch (const Error& error) {
    EXPECT_TRUE(std::string_view(error.what()).starts_with("op: "));
    EXPECT_EQ(std::string_view(error.what()).find("frame #"), std::string_view::npos);
    return error.kind();
  }
  throw std::logic_error("nothing was thrown");
}

TEST(Errors, TakeTheirKindFromLibtorchs) {
  EXPECT_EQ(kindThrownBy([] { at::zeros({2}).view({3}); }), ErrorKind::InvalidArgument);
  EXPECT_EQ(kindThrownBy([] { at::zeros({2}).select(0, 5); }), ErrorKind::OutOfRange);
  EXPECT_EQ(kindThrownBy([] { at::zeros({2}, at::kLong).softmax(0); }), ErrorKind::WrongType);
  EXPECT_EQ(kindThrownBy([] { throw std::bad_alloc(); }), ErrorKind::OutOfMemory);
}

}  // namespace
}  // namespace torchlink

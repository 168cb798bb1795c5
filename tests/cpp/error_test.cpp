#include "torchlink/error.h"

#include <gtest/gtest.h>

namespace torchlink {
namespace {

TEST(Error, KeepsItsKindAndMessage) {
  const Error error(ErrorKind::Io, "cannot read");
  EXPECT_EQ(error.kind(), ErrorKind::Io);
  EXPECT_STREQ(error.what(), "cannot read");
}

}  // namespace
}  // namespace torchlink

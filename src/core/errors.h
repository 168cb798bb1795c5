#pragma once

#include <sstream>
#include <string_view>

#include "torchlink/error.h"

namespace torchlink {

/// Throws an Error whose message is the parts, streamed one after another.
template <class... Parts>
[[noreturn]] void fail(ErrorKind kind, const Parts&... parts) {
  std::ostringstream message;
  message.exceptions(std::ios::badbit);  // Or a failed allocation would cut the message short.
  (message << ... << parts);
  throw Error(kind, message.str());
}

/// Inside a catch block, rethrows libtorch's or the standard library's exception as an Error whose
/// first line is "<operation>: <cause>". Its kind is `usual` unless the exception tells better, as
/// a failed allocation does. An Error passes unchanged.
[[noreturn]] void rethrowAsError(std::string_view operation, ErrorKind usual);

/// As rethrowAsError, but puts `operation` before an Error's message too.
[[noreturn]] void rethrowNamed(std::string_view operation, ErrorKind usual);

}  // namespace torchlink

#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "torchlink/error.h"

namespace torchlink::test {

/// The shared cases' names for the error kinds, in the order of ErrorKind.
inline constexpr std::array<std::string_view, 12> errorNames{
    "invalid_argument", "wrong_type",     "out_of_range", "missing_key",
    "invalid_state",    "file_not_found", "io",           "model",
    "out_of_memory",    "timeout",        "cancelled",    "queue_full"};

inline std::string_view errorName(ErrorKind kind) {
  return errorNames.at(static_cast<std::size_t>(kind));
}

/// Succeeds if an action throws an Error of this kind whose first line holds all the texts.
inline testing::AssertionResult fails(const std::function<void()>& action, ErrorKind kind,
                                      const std::vector<std::string>& texts = {}) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.kind() != kind) {
      return testing::AssertionFailure()
             << errorName(error.kind()) << " instead of " << errorName(kind) << ": " << message;
    }
    for (const std::string& text : texts) {
      if (message.substr(0, message.find('\n')).find(text) == std::string::npos) {
        return testing::AssertionFailure()
               << "the first line lacks \"" << text << "\": " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown, expected " << errorName(kind);
}

}  // namespace torchlink::test

/// EXPECT_ERROR(tensor.select(0, 9), OutOfRange, "index 9", "size"): the texts are optional.
#define EXPECT_ERROR(expression, kind, ...)                                    \
  EXPECT_TRUE(::torchlink::test::fails([&] { static_cast<void>(expression); }, \
                                       ::torchlink::ErrorKind::kind, {__VA_ARGS__}))

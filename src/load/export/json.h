#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "core/errors.h"

namespace torchlink::pt2 {

using Json = nlohmann::json;

/// How deep JSON may nest. What walks it recurses, so this bounds the stack.
inline constexpr int maxJsonDepth = 256;

/// Throws the error for a file that PyTorch would not have written.
template <class... Parts>
[[noreturn]] void malformed(const Parts&... parts) {
  fail(ErrorKind::Model, "the exported program is malformed: ", parts...);
}

/// Parses a record. Each node's "metadata", which is most of a program's text, becomes one string:
/// the last lines of its Python traceback.
Json parseJson(std::string_view text);

/// A union of PyTorch's schema, which is an object with one key.
struct Tagged {
  std::string_view tag;
  const Json& content;
};

Tagged tagged(const Json& json);

const std::string& textOf(const Json& json);
std::int64_t integerOf(const Json& json);
/// Reads a number, or the text that stands for an infinity or a NaN.
double realOf(const Json& json);
/// Returns a member, or null if it is left out.
const Json& optionalMember(const Json& object, std::string_view key);

}  // namespace torchlink::pt2

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "torchlink/memory.h"

namespace torchlink {

/// Returns the length of the longest start of `text` that is standard UTF-8.
std::size_t validUtf8(std::string_view text) noexcept;

/// Returns text in single quotes, on one line. Control characters and stray bytes are escaped.
std::string quote(std::string_view text);

/// Returns a path as UTF-8, for messages.
std::string textOf(const Path& path);

/// Returns text as it is if that is UTF-8, and else with the stray bytes escaped, in quotes.
std::string readable(std::string_view text);

/// Returns a name as it is, or quoted if it has control characters, which could forge a line.
std::string printable(std::string_view name);

}  // namespace torchlink

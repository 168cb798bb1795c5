#include "load/export/json.h"

#include <limits>
#include <optional>

namespace torchlink::pt2 {
namespace {

/// Takes the string literal at the start of `text`, and returns it without its quotes.
std::string_view takeString(std::string_view& text) {
  for (std::size_t end = text.find('"', 1); end != std::string_view::npos;
       end = text.find('"', end + 1)) {
    const std::size_t backslashes = end - 1 - text.find_last_not_of('\\', end - 1);
    if (backslashes % 2 == 0) {
      const std::string_view content = text.substr(1, end - 1);
      text.remove_prefix(end + 1);
      return content;
    }
  }
  malformed("its JSON ends inside a string");
}

char peek(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \n\r\t"), text.size()));
  return text.empty() ? '\0' : text.front();
}

bool take(std::string_view& text, char expected) {
  const bool found = peek(text) == expected;
  text.remove_prefix(found ? 1 : 0);
  return found;
}

/// Returns the last two frames of a traceback that is still escaped.
std::string_view lastFrames(std::string_view trace) {
  std::size_t start = trace.size();
  for (int line = 0; line < 4; ++line) {
    start = start == 0 ? std::string_view::npos : trace.rfind("\\n", start - 1);
    if (start == std::string_view::npos) {
      return trace;
    }
  }
  return trace.substr(start + 2);
}

/// Takes `: {...}` if the object holds only strings, and returns its traceback. That tells a node's
/// metadata from the entry of a tensor that the user named "metadata".
std::optional<std::string_view> takeMetadata(std::string_view& text) {
  std::string_view rest = text;
  std::string_view trace;
  if (!take(rest, ':') || !take(rest, '{')) {
    return std::nullopt;
  }
  while (peek(rest) == '"') {
    const std::string_view key = takeString(rest);
    if (!take(rest, ':') || peek(rest) != '"') {
      return std::nullopt;
    }
    const std::string_view value = takeString(rest);
    if (key == "stack_trace") {
      trace = lastFrames(value);
    }
    take(rest, ',');
  }
  if (!take(rest, '}')) {
    return std::nullopt;
  }
  text = rest;
  return trace;
}

}  // namespace

// The library's own filter takes quadratic time in long arrays, and decodes what it then drops.
Json parseJson(std::string_view text) {
  std::string kept;
  int depth = 0;
  while (!text.empty()) {
    const char next = text.front();
    if (next == '"') {
      const std::string_view string = takeString(text);
      kept.append(1, '"').append(string).append(1, '"');
      if (const auto trace = string == "metadata" ? takeMetadata(text) : std::nullopt) {
        kept.append(":\"").append(*trace).append(1, '"');
      }
      continue;
    }
    if ((next == '{' || next == '[') && ++depth > maxJsonDepth) {
      fail(ErrorKind::Model, "the exported program nests more than ", maxJsonDepth, " levels deep");
    }
    depth -= next == '}' || next == ']' ? 1 : 0;
    kept += next;
    text.remove_prefix(1);
  }
  return Json::parse(kept);
}

Tagged tagged(const Json& json) {
  if (!json.is_object() || json.size() != 1) {
    malformed("expected an object with one key, found ", json.type_name(), " of ", json.size());
  }
  const auto& [tag, content] = *json.get_ref<const Json::object_t&>().begin();
  return {tag, content};
}

const std::string& textOf(const Json& json) { return json.get_ref<const std::string&>(); }

std::int64_t integerOf(const Json& json) {
  if (!json.is_number_integer() ||
      (json.is_number_unsigned() && json.get<std::uint64_t>() > INT64_MAX)) {
    malformed("expected a 64-bit integer, found ",
              json.is_number() ? json.dump() : json.type_name());
  }
  return json.get<std::int64_t>();
}

double realOf(const Json& json) {
  using Limits = std::numeric_limits<double>;
  const std::string_view text = json.is_string() ? std::string_view(textOf(json)) : "";
  if (text == "Infinity" || text == "-Infinity") {
    return text == "Infinity" ? Limits::infinity() : -Limits::infinity();
  }
  return text == "NaN" ? Limits::quiet_NaN() : json.get<double>();
}

const Json& optionalMember(const Json& object, std::string_view key) {
  static const Json null;
  const auto member = object.find(key);
  return member == object.end() ? null : *member;
}

}  // namespace torchlink::pt2

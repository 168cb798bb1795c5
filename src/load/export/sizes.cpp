#include "load/export/sizes.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

namespace torchlink::pt2 {
namespace {

/// The factors have 32 bits, so that arithmetic with sizes cannot overflow.
struct Linear {
  std::string_view symbol;
  std::int32_t scale = 1;
  std::int32_t offset = 0;
};

bool take(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

template <class Integer>
bool takeInteger(std::string_view& text, Integer& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc();
}

std::optional<Size> parseFixed(std::string_view text) {
  Size size;
  return takeInteger(text, size.offset) && text.empty() ? std::optional(size) : std::nullopt;
}

/// Reads "2*s7 + 1". Any other form is one symbol as a whole.
Linear parseLinear(const std::string_view whole) {
  std::string_view text = whole;
  Linear linear;
  bool valid = !takeInteger(text, linear.scale) || (take(text, "*") && linear.scale > 0);
  linear.symbol = text.substr(0, text.find_first_of(" *+-/%("));
  text.remove_prefix(linear.symbol.size());
  if (const bool minus = take(text, " - "); minus || take(text, " + ")) {
    valid = valid && takeInteger(text, linear.offset) && linear.offset >= 0;
    linear.offset = valid && minus ? -linear.offset : linear.offset;
  }
  return valid && text.empty() ? linear : Linear{whole};
}

std::string print(std::string_view symbol, std::int64_t scale, std::int64_t offset) {
  std::string text = scale == 1 ? "" : std::to_string(scale) + "*";
  text += symbol;
  if (offset != 0) {
    text += (offset > 0 ? " + " : " - ") + std::to_string(std::abs(offset));
  }
  return text;
}

/// Narrows a symbol's range to what the file allows for a size that is linear in it.
void narrow(Symbol& symbol, const Linear& size, const Ranges& ranges) {
  const auto entry = ranges.find(print(size.symbol, size.scale, size.offset));
  if (entry == ranges.end()) {
    return;
  }
  constexpr std::int64_t far = INT64_MAX / 2;
  const std::int64_t least = std::min(entry->second.least.value_or(INT64_MIN), far);
  const std::int64_t greatest = std::max(entry->second.greatest.value_or(far), -far);
  if (least > 2) {
    symbol.least = std::max(symbol.least, (least - size.offset + size.scale - 1) / size.scale);
  } else if (size.scale == 1 && size.offset == 0) {
    // The tracer assumes that sizes are at least 2, and PyTorch then admits 0 and 1 as well.
    symbol.least = std::max(symbol.least, std::min<std::int64_t>(least, 0));
  }
  if (greatest < far) {
    symbol.greatest = std::min(symbol.greatest, (greatest - size.offset) / size.scale);
  }
}

}  // namespace

Size Symbols::add(std::string_view size, const std::string& suggestion, const Ranges& ranges) {
  if (const std::optional<Size> fixed = parseFixed(size)) {
    return *fixed;
  }
  const Linear linear = parseLinear(size);
  const auto [entry, isNew] = numbers_.emplace(linear.symbol, symbols_.size());
  if (isNew) {
    const int uses = ++suggestions_[suggestion];
    symbols_.push_back({suggestion + (uses > 1 ? std::to_string(uses) : "")});
    narrow(symbols_.back(), {linear.symbol}, ranges);
  }
  narrow(symbols_[entry->second], linear, ranges);
  return {entry->second, linear.scale, linear.offset};
}

std::optional<Size> Symbols::find(std::string_view size) const {
  const Linear linear = parseLinear(size);
  const auto entry = numbers_.find(linear.symbol);
  return entry == numbers_.end() ? parseFixed(size)
                                 : Size{entry->second, linear.scale, linear.offset};
}

std::string Symbols::describe(const Size& size) const {
  return size.symbol ? print(symbols_[*size.symbol].name, size.scale, size.offset)
                     : std::to_string(size.offset);
}

std::string printSize(std::string_view expression) {
  std::string_view text = expression;
  Linear linear;
  const bool sum = take(text, "Add(");
  const bool product = take(text, "Mul(Integer(");
  if ((product && !(takeInteger(text, linear.scale) && take(text, "), "))) ||
      !take(text, "Symbol('") || text.find(')') == std::string_view::npos) {
    return std::string(expression);
  }
  linear.symbol = text.substr(0, text.find('\''));
  text.remove_prefix(text.find(')') + 1);
  const bool valid =
      (!product || take(text, ")")) &&
      (!sum || (take(text, ", Integer(") && takeInteger(text, linear.offset) && take(text, "))")));
  return valid && text.empty() ? print(linear.symbol, linear.scale, linear.offset)
                               : std::string(expression);
}

std::string usualName(std::size_t dim, std::size_t rank) {
  if (dim == 0) {
    return "batch";
  }
  if (rank <= 3) {
    return dim == 1 ? "seq" : "length";
  }
  constexpr std::array fromLast{"width", "height", "depth"};
  return dim > 1 && rank - dim <= fromLast.size() ? fromLast.at(rank - dim - 1) : "size";
}

}  // namespace torchlink::pt2

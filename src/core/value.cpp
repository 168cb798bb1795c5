#include "torchlink/value.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/access.h"
#include "core/errors.h"
#include "core/text.h"

namespace torchlink {
namespace {

using Text = std::shared_ptr<const std::string>;

// A container may hold another many times over, so a small one could take for ever to walk.
constexpr std::int64_t maxValues = INT32_MAX;

/// A dict's key in a form that sorts and needs no allocation.
using Key = std::variant<std::int64_t, std::string_view>;

Key keyOf(const Value& key) {
  if (key.kind() == ValueKind::String) {
    return std::string_view(key.toText());
  }
  if (key.kind() != ValueKind::Int) {
    fail(ErrorKind::WrongType, "expected a str or an int as a dict's key, got ",
         nameOf(key.kind()));
  }
  return key.toLong();
}

[[noreturn]] void wrongKind(std::string_view expected, const Value& value) {
  fail(ErrorKind::WrongType, "expected ", expected, ", got ", nameOf(value.kind()));
}

}  // namespace

struct Value::Container {
  ValueKind kind = ValueKind::Tuple;
  std::vector<Value> keys;
  std::vector<Value> items;
  std::vector<std::uint32_t> sorted;  // Positions in the order of their keys.
  int depth = 1;
  std::int64_t values = 0;  // At every depth, each as often as it occurs.

  bool hasKeys() const { return kind == ValueKind::Dict || kind == ValueKind::NamedTuple; }

  static const Container* in(const Value& value) noexcept {
    const auto* held = std::get_if<std::shared_ptr<const Container>>(&value.data_);
    return held != nullptr ? held->get() : nullptr;
  }

  static const Container& of(const Value& value) {
    const Container* container = in(value);
    if (container == nullptr) {
      wrongKind("a tuple, a list or a dict", value);
    }
    return *container;
  }

  static const Container& keyedOf(const Value& value) {
    const Container* container = in(value);
    if (container == nullptr || !container->hasKeys()) {
      wrongKind("a dict or a named tuple", value);
    }
    return *container;
  }

  static Value make(ValueKind kind, std::vector<Value> keys, std::vector<Value> items) {
    auto container = std::make_shared<Container>();
    container->kind = kind;
    container->keys = std::move(keys);
    container->items = std::move(items);
    container->measure();
    if (container->hasKeys()) {
      container->sortKeys();
    }
    Value value;
    value.data_ = std::shared_ptr<const Container>(std::move(container));
    return value;
  }

  void measure() {
    values = std::ssize(items);
    for (const Value& item : items) {
      if (const Container* inner = in(item)) {
        depth = std::max(depth, inner->depth + 1);
        values += inner->values;
      }
    }
    if (depth > maxNesting) {
      fail(ErrorKind::InvalidArgument, "containers are nested more than ", maxNesting, " deep");
    }
    if (values > maxValues) {
      fail(ErrorKind::InvalidArgument, "a ", nameOf(kind), " holds ", values,
           " values in all, expected at most ", maxValues);
    }
  }

  auto keyAt() const {
    return [this](std::uint32_t position) { return keyOf(keys[position]); };
  }

  void sortKeys() {
    if (keys.size() != items.size()) {
      fail(ErrorKind::InvalidArgument, "a ", nameOf(kind), " needs one key for each item, got ",
           keys.size(), " for ", items.size());
    }
    std::ranges::for_each(keys, keyOf);
    sorted.resize(keys.size());
    std::iota(sorted.begin(), sorted.end(), 0U);
    std::ranges::sort(sorted, {}, keyAt());
    if (const auto twin = std::ranges::adjacent_find(sorted, {}, keyAt()); twin != sorted.end()) {
      fail(ErrorKind::InvalidArgument, "a ", nameOf(kind), " has the key ", keys[*twin].toString(),
           " twice");
    }
  }

  const Value* search(const Key& key) const {
    const auto found = std::ranges::lower_bound(sorted, key, {}, keyAt());
    return found != sorted.end() && keyOf(keys[*found]) == key ? &items[*found] : nullptr;
  }

  const Value& find(const Key& key) const {
    if (const Value* item = search(key)) {
      return *item;
    }
    constexpr std::size_t listed = 20;
    std::string known;
    for (std::size_t i = 0; i < std::min(keys.size(), listed); ++i) {
      known.append(i == 0 ? "" : ", ").append(keys[i].toString());
    }
    const auto* name = std::get_if<std::string_view>(&key);
    fail(ErrorKind::MissingKey, "no key ",
         name != nullptr ? quote(*name) : std::to_string(std::get<std::int64_t>(key)), " in a ",
         nameOf(kind), " with keys [", known, keys.size() > listed ? ", ...]" : "]");
  }
};

const Value* detail::Access::find(const Value& container, const Value& key) {
  return Value::Container::keyedOf(container).search(keyOf(key));
}

const Value* detail::Access::findName(const Value& container, std::string_view name) {
  return Value::Container::keyedOf(container).search(name);
}

Value::Value(std::string text) {
  if (const std::size_t valid = validUtf8(text); valid != text.size()) {
    fail(ErrorKind::InvalidArgument, "a string is not valid UTF-8 at byte ", valid);
  }
  data_ = std::make_shared<const std::string>(std::move(text));
}

Value::Value(const char* text) : Value(text != nullptr ? Value(std::string(text)) : Value()) {}

Value Value::tuple(std::vector<Value> items) {
  return Container::make(ValueKind::Tuple, {}, std::move(items));
}

Value Value::list(std::vector<Value> items) {
  return Container::make(ValueKind::List, {}, std::move(items));
}

Value Value::namedTuple(const std::vector<std::string>& names, std::vector<Value> items) {
  return Container::make(ValueKind::NamedTuple, std::vector<Value>(names.begin(), names.end()),
                         std::move(items));
}

Value Value::dict(std::vector<Value> keys, std::vector<Value> items) {
  return Container::make(ValueKind::Dict, std::move(keys), std::move(items));
}

ValueKind Value::kind() const noexcept {
  // The variant's alternatives are in the order of ValueKind. A value that was moved from is None.
  if (const auto* text = std::get_if<Text>(&data_); text != nullptr && *text == nullptr) {
    return ValueKind::None;
  }
  if (const auto kind = static_cast<ValueKind>(data_.index()); kind <= ValueKind::Tensor) {
    return kind;
  }
  const Container* container = Container::in(*this);
  return container != nullptr ? container->kind : ValueKind::None;
}

bool Value::toBool() const {
  if (kind() != ValueKind::Bool) {
    wrongKind("a bool", *this);
  }
  return std::get<bool>(data_);
}

std::int64_t Value::toLong() const {
  if (kind() != ValueKind::Int) {
    wrongKind("an int", *this);
  }
  return std::get<std::int64_t>(data_);
}

double Value::toDouble() const {
  if (kind() == ValueKind::Int) {
    return static_cast<double>(toLong());
  }
  if (kind() != ValueKind::Float) {
    wrongKind("a float or an int", *this);
  }
  return std::get<double>(data_);
}

const std::string& Value::toText() const {
  if (kind() != ValueKind::String) {
    wrongKind("a str", *this);
  }
  return *std::get<Text>(data_);
}

Tensor Value::toTensor() const {
  if (kind() != ValueKind::Tensor) {
    wrongKind("a tensor", *this);
  }
  return std::get<Tensor>(data_);
}

std::int64_t Value::size() const { return std::ssize(items()); }

Value Value::get(std::int64_t index) const {
  const Container& container = Container::of(*this);
  if (container.kind == ValueKind::Dict) {
    return container.find(index);
  }
  const std::int64_t count = std::ssize(container.items);
  if (index < -count || index >= count) {
    fail(ErrorKind::OutOfRange, "index ", index, " is out of range for a ", nameOf(container.kind),
         " of size ", count);
  }
  return container.items[index < 0 ? index + count : index];
}

Value Value::get(std::string_view name) const { return Container::keyedOf(*this).find(name); }

const std::vector<Value>& Value::items() const { return Container::of(*this).items; }

const std::vector<Value>& Value::keys() const { return Container::keyedOf(*this).keys; }

std::string_view nameOf(ValueKind kind) {
  constexpr std::array<std::string_view, 10> names{
      "None", "bool", "int", "float", "str", "tensor", "tuple", "named tuple", "list", "dict"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace torchlink

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "torchlink/api.h"
#include "torchlink/memory.h"
#include "torchlink/tensor.h"

namespace torchlink {

/// What a value holds.
enum class ValueKind : std::uint8_t {
  None,        ///< Nothing.
  Bool,        ///< True or false.
  Int,         ///< A 64-bit integer.
  Float,       ///< A double-precision number.
  String,      ///< Text.
  Tensor,      ///< A tensor, which may be undefined.
  Tuple,       ///< Values by position.
  NamedTuple,  ///< Values by position and by name.
  List,        ///< Values by position.
  Dict,        ///< Values by string or integer key, in order.
};

/// How deep containers may nest. Everything that walks a value recurses, so this bounds the stack.
inline constexpr int maxNesting = 100;

/// Anything that a model takes or gives: a tensor, a scalar, or containers of those.
///
/// A value never changes, and shares the memory of its tensors. Asking for one kind when it holds
/// another is an error that names both.
class TORCHLINK_API Value {
 public:
  // NOLINTBEGIN(*-explicit-*): a value stands in for whatever it can hold.
  Value() noexcept = default;
  Value(bool flag) noexcept : data_(flag) {}
  Value(int number) noexcept : data_(std::int64_t{number}) {}
  Value(std::int64_t number) noexcept : data_(number) {}
  Value(double number) noexcept : data_(number) {}
  Value(std::string text);
  Value(const char* text);
  Value(Tensor tensor) noexcept : data_(std::move(tensor)) {}
  // NOLINTEND(*-explicit-*)

  /// Returns a tuple of the given items.
  static Value tuple(std::vector<Value> items);
  /// Returns a list of the given items.
  static Value list(std::vector<Value> items);
  /// Returns a tuple whose items also have names, all different.
  static Value namedTuple(const std::vector<std::string>& names, std::vector<Value> items);
  /// Returns a dict that keeps the order of its keys, which are different strings or integers.
  static Value dict(std::vector<Value> keys, std::vector<Value> items);

  /// Returns what this value holds.
  ValueKind kind() const noexcept;
  /// Returns the bool that this value holds.
  bool toBool() const;
  /// Returns the integer that this value holds.
  std::int64_t toLong() const;
  /// Returns the number, float or integer, that this value holds.
  double toDouble() const;
  /// Returns the string that this value holds.
  const std::string& toText() const;
  /// Returns the tensor that this value holds, sharing its memory.
  Tensor toTensor() const;

  /// Returns how many items this container has.
  std::int64_t size() const;
  /// Returns the item at a position of a tuple or a list, or under an integer key of a dict.
  Value get(std::int64_t index) const;
  /// Returns the item with a name in a named tuple, or under a string key of a dict.
  Value get(std::string_view name) const;
  /// Returns the items of this container, in order.
  const std::vector<Value>& items() const;
  /// Returns the keys of a dict or the names of a named tuple, in order.
  const std::vector<Value>& keys() const;
  /// Describes this value as Python would print it.
  std::string toString() const;

  /// Returns this value in the byte format, which fromByteArray reads in any language.
  Bytes toByteArray() const;
  /// Returns the length of toByteArray().
  std::size_t serializedSize() const;
  /// Writes toByteArray() into exactly serializedSize() bytes.
  void serialize(std::span<std::byte> destination) const;
  /// Reads what toByteArray wrote.
  static Value fromByteArray(ByteView bytes);

 private:
  friend struct detail::Access;
  struct Container;
  std::variant<std::monostate, bool, std::int64_t, double, std::shared_ptr<const std::string>,
               Tensor, std::shared_ptr<const Container>>
      data_;
};

/// Returns a kind's name in Python's words, such as "int" or "dict".
TORCHLINK_API std::string_view nameOf(ValueKind kind);

}  // namespace torchlink

#include "load/export/schema.h"

#include <array>
#include <utility>

#include "core/aten.h"

namespace torchlink::pt2 {
namespace {

template <class Enum, std::size_t Count>
Enum decode(const Json& json, const char* what, std::int64_t first,
            const std::array<Enum, Count>& table) {
  const std::int64_t code = integerOf(json);
  if (code < first || code >= first + std::ssize(table)) {
    fail(ErrorKind::Model, "the exported program uses an unknown ", what, ", number ", code);
  }
  return table[code - first];
}

bool isSymbolic(std::string_view tag) {
  return tag == "as_sym_int" || tag == "as_sym_float" || tag == "as_sym_bool";
}

}  // namespace

at::ScalarType scalarTypeOf(const Json& code) {
  using enum at::ScalarType;
  constexpr std::int64_t firstLater = 28;
  if (integerOf(code) < firstLater) {
    return decode(code, "dtype", 1,
                  std::array{Byte, Char, Short, Int, Long, Half, Float, Double, ComplexHalf,
                             ComplexFloat, ComplexDouble, Bool, BFloat16});
  }
  return decode(code, "dtype", firstLater,
                std::array{UInt16, Float8_e4m3fn, Float8_e5m2, Float8_e4m3fnuz, Float8_e5m2fnuz,
                           Float8_e8m0fnu, UInt32, UInt64});
}

at::Layout layoutOf(const Json& code) {
  using enum at::Layout;
  return decode(code, "layout", 1,
                std::array{Sparse, SparseCsr, SparseCsc, SparseBsr, SparseBsc, Mkldnn, Strided});
}

at::MemoryFormat memoryFormatOf(const Json& code) {
  using enum at::MemoryFormat;
  return decode(code, "memory format", 1,
                std::array{Contiguous, ChannelsLast, ChannelsLast3d, Preserve});
}

std::optional<c10::IValue> literalOf(const Json& argument) {
  const auto [tag, content] = tagged(argument);
  if (tag == "as_none") {
    return c10::IValue();
  }
  if (tag == "as_bool") {
    return c10::IValue(content.get<bool>());
  }
  if (tag == "as_int") {
    return c10::IValue(integerOf(content));
  }
  if (tag == "as_float") {
    return c10::IValue(realOf(content));
  }
  if (tag == "as_string") {
    return c10::IValue(textOf(content));
  }
  return isSymbolic(tag) ? literalOf(content) : std::nullopt;
}

Value toValue(c10::IValue value) {
  if (value.isTensor()) {
    return fromAten(std::move(value).toTensor());
  }
  if (value.isInt()) {
    return value.toInt();
  }
  if (value.isDouble()) {
    return value.toDouble();
  }
  if (value.isBool()) {
    return value.toBool();
  }
  return value.isNone() ? Value() : Value(value.toStringRef());
}

const std::string* referenceOf(const Json& argument) {
  const auto [tag, content] = tagged(argument);
  if (tag == "as_tensor") {
    return &textOf(content.at("name"));
  }
  if (tag == "as_name") {
    return &textOf(content);
  }
  return isSymbolic(tag) ? referenceOf(content) : nullptr;
}

}  // namespace torchlink::pt2

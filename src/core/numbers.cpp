#include "core/numbers.h"

#include <c10/util/BFloat16.h>
#include <c10/util/Float8_e4m3fn.h>
#include <c10/util/Float8_e5m2.h>
#include <c10/util/Half.h>

#include <charconv>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <optional>

#include "core/errors.h"

namespace torchlink {
namespace {

template <class T>
constexpr bool isComplex = requires(T number) { number.imag(); };

/// Calls `visit` with a zero of the C++ type of a dtype.
template <class Visit>
auto withType(DType dtype, const Visit& visit) {
  switch (info(dtype).dtype) {
    // NOLINTBEGIN(bugprone-branch-clone): the branches differ in type.
    case DType::Bool:
      return visit(bool{});
    case DType::Uint8:
      return visit(std::uint8_t{});
    case DType::Int8:
      return visit(std::int8_t{});
    case DType::Int16:
      return visit(std::int16_t{});
    case DType::Int32:
      return visit(std::int32_t{});
    case DType::Int64:
      return visit(std::int64_t{});
    case DType::Float16:
      return visit(c10::Half{});
    case DType::Bfloat16:
      return visit(c10::BFloat16{});
    case DType::Float32:
      return visit(float{});
    case DType::Float64:
      return visit(double{});
    case DType::Complex64:
      return visit(std::complex<float>{});
    case DType::Complex128:
      return visit(std::complex<double>{});
    case DType::Float8E4m3fn:
      return visit(c10::Float8_e4m3fn{});
    case DType::Float8E5m2:
      break;
      // NOLINTEND(bugprone-branch-clone)
  }
  return visit(c10::Float8_e5m2{});
}

std::optional<std::int64_t> wholeNumber(const Value& number) {
  if (number.kind() != ValueKind::Float) {
    return number.kind() == ValueKind::Bool ? std::int64_t{number.toBool()} : number.toLong();
  }
  const double real = number.toDouble();
  const bool fits = real >= -0x1p63 && real < 0x1p63 && std::trunc(real) == real;
  return fits ? std::optional(static_cast<std::int64_t>(real)) : std::nullopt;
}

template <class T>
std::optional<T> convert(const Value& number) {
  if constexpr (std::is_integral_v<T>) {
    const auto whole = wholeNumber(number);
    const bool fits = whole && static_cast<std::int64_t>(static_cast<T>(*whole)) == *whole;
    return fits ? std::optional(static_cast<T>(*whole)) : std::nullopt;
  } else if constexpr (isComplex<T>) {
    const auto real = convert<typename T::value_type>(number);
    return real ? std::optional(T(*real)) : std::nullopt;
  } else {
    const double real = number.kind() == ValueKind::Bool ? number.toBool() : number.toDouble();
    const auto rounded = static_cast<T>(real);
    using Limits = std::numeric_limits<T>;
    const bool overflows = Limits::has_infinity
                               ? std::isfinite(real) && std::isinf(static_cast<double>(rounded))
                               : std::abs(real) > static_cast<double>(Limits::max());
    return overflows ? std::nullopt : std::optional(rounded);
  }
}

template <class... Format>
std::string floatText(double number, Format... format) {
  if (std::isnan(number)) {
    return "nan";
  }
  std::array<char, 32> digits{};
  const auto end = std::to_chars(digits.data(), digits.data() + digits.size(), number, format...);
  const std::string text(digits.data(), end.ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string roundedText(double number) { return floatText(number, std::chars_format::general, 6); }

}  // namespace

bool isNumber(const Value& value) noexcept {
  const ValueKind kind = value.kind();
  return kind == ValueKind::Bool || kind == ValueKind::Int || kind == ValueKind::Float;
}

Element elementOf(std::string_view operation, const Value& number, DType dtype) {
  if (!isNumber(number)) {
    fail(ErrorKind::WrongType, operation, ": expected a number, got ", nameOf(number.kind()));
  }
  return withType(dtype, [&]<class T>(T) {
    const std::optional<T> converted = convert<T>(number);
    if (!converted) {
      fail(ErrorKind::InvalidArgument, operation, ": ", info(dtype).name, " cannot hold ",
           number.toString());
    }
    Element element{};
    std::memcpy(element.data(), &*converted, sizeof(T));
    return element;
  });
}

std::string describeElement(const void* element, DType dtype) {
  return withType(dtype, [&]<class T>(T number) -> std::string {
    if constexpr (std::is_same_v<T, bool>) {
      return *static_cast<const std::uint8_t*>(element) != 0 ? "True" : "False";
    } else {
      std::memcpy(static_cast<void*>(&number), element, sizeof(T));
      if constexpr (std::is_integral_v<T>) {
        return std::to_string(number);
      } else if constexpr (isComplex<T>) {
        const std::string imaginary = roundedText(number.imag());
        return roundedText(number.real()) + (imaginary[0] == '-' ? "" : "+") + imaginary + "j";
      } else {
        return roundedText(static_cast<double>(number));
      }
    }
  });
}

std::string describeNumber(double number) {
  const double size = std::abs(number);
  const bool plain = size == 0 || (size >= 1e-4 && size < 1e16);
  return floatText(number, plain ? std::chars_format::fixed : std::chars_format::scientific);
}

}  // namespace torchlink

#pragma once

// Single elements, between the facade's numbers and their bytes.

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "torchlink/dtype.h"
#include "torchlink/value.h"

namespace torchlink {

/// One element's bytes, at the start of enough room for any dtype.
using Element = std::array<std::byte, 16>;

/// Returns whether one dtype holds every value of another exactly.
bool holdsExactly(DType holder, DType held);

/// Returns whether a value is a bool, an integer or a float.
bool isNumber(const Value& value) noexcept;

/// Returns a number as an element. Floating-point dtypes round it; a number that would overflow, or
/// that an integer dtype would change, is refused.
Element elementOf(std::string_view operation, const Value& number, DType dtype);

/// Returns an element in Python's notation, to six significant digits.
std::string describeElement(const void* element, DType dtype);

/// Returns the shortest text in Python's notation that reads back as this number.
std::string describeNumber(double number);

}  // namespace torchlink

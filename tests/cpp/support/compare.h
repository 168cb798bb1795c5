#pragma once

// Compares values by the rule in tests/cases/README.md: EXPECT_TRUE(matches(actual, expected)).

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "torchlink/value.h"

namespace torchlink::test {

/// Returns the first difference between two lists of numbers; nothing if they match.
template <class Number>
std::string difference(const std::vector<Number>& actual, const std::vector<Number>& expected,
                       double tolerance) {
  double largest = 0;
  for (const Number number : expected) {
    const double size = std::abs(static_cast<double>(number));
    largest = std::isfinite(size) ? std::max(largest, size) : largest;
  }
  for (std::size_t i = 0; i < expected.size(); ++i) {
    bool same = actual[i] == expected[i];
    if constexpr (std::is_floating_point_v<Number>) {
      same = same || (std::isnan(actual[i]) && std::isnan(expected[i])) ||
             std::abs(actual[i] - expected[i]) <= tolerance * largest;
    }
    if (!same) {
      return "number " + std::to_string(i) + " is " + Value(actual[i]).toString() + ", expected " +
             Value(expected[i]).toString();
    }
  }
  return {};
}

inline std::string difference(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (!actual.isDefined() || !expected.isDefined()) {
    return actual.isDefined() == expected.isDefined() ? "" : "only one tensor is defined";
  }
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return "the dtypes or shapes differ";
  }
  if (const char kind = info(actual.dtype()).numpyKind; kind == 'b' || kind == 'u' || kind == 'i') {
    return difference(actual.toVector<std::int64_t>(), expected.toVector<std::int64_t>(), 0);
  }
  return difference(actual.toVector<double>(), expected.toVector<double>(), tolerance);
}

/// Returns where and how two values first differ; nothing if they match.
inline std::string difference(const Value& actual, const Value& expected, double tolerance) {
  const ValueKind kind = expected.kind();
  if (actual.kind() != kind) {
    return std::string(nameOf(actual.kind())) + " instead of " + std::string(nameOf(kind));
  }
  if (kind == ValueKind::Tensor) {
    return difference(actual.toTensor(), expected.toTensor(), tolerance);
  }
  if (kind == ValueKind::Float) {
    return difference<double>({actual.toDouble()}, {expected.toDouble()}, tolerance);
  }
  if (kind < ValueKind::Tuple) {
    return actual.toString() == expected.toString() ? "" : "the scalars differ";
  }
  if (actual.size() != expected.size()) {
    return "the sizes differ";
  }
  const bool keyed = kind == ValueKind::Dict || kind == ValueKind::NamedTuple;
  for (std::size_t i = 0; i < expected.items().size(); ++i) {
    const std::string key = keyed ? expected.keys()[i].toString() : std::to_string(i);
    const std::string inner = keyed && actual.keys()[i].toString() != key
                                  ? "another key is in its place"
                                  : difference(actual.items()[i], expected.items()[i], tolerance);
    if (!inner.empty()) {
      return std::string("[").append(key).append("] ").append(inner);
    }
  }
  return {};
}

/// Succeeds if two values match. `tolerance` is relative to each tensor's largest magnitude.
inline testing::AssertionResult matches(const Value& actual, const Value& expected,
                                        double tolerance = 0) {
  const std::string found = difference(actual, expected, tolerance);
  if (found.empty()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << found << "\n  actual: " << actual.toString().substr(0, 600)
                                     << "\nexpected: " << expected.toString().substr(0, 600);
}

}  // namespace torchlink::test

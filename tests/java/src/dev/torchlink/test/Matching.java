package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.fail;

import dev.torchlink.Tensor;
import dev.torchlink.Value;
import dev.torchlink.ValueKind;
import java.util.Arrays;
import java.util.List;

/** Compares values by the rules in tests/cases/README.md. */
final class Matching {
  private Matching() {}

  static void assertMatches(Value expected, Value actual, double tolerance, String where) {
    ValueKind kind = expected.kind();
    assertEquals(kind, actual.kind(), where);
    switch (kind) {
      case TENSOR -> assertMatches(expected.toTensor(), actual.toTensor(), tolerance, where);
      case FLOAT ->
          assertClose(
              new double[] {expected.toDouble()},
              new double[] {actual.toDouble()},
              tolerance,
              where);
      case TUPLE, NAMED_TUPLE, LIST, DICT -> {
        assertEquals(expected.size(), actual.size(), where);
        if (kind == ValueKind.DICT || kind == ValueKind.NAMED_TUPLE) {
          assertEquals(expected.keys(), actual.keys(), where);
        }
        List<Value> wanted = expected.items();
        List<Value> got = actual.items();
        for (int i = 0; i < wanted.size(); i++) {
          assertMatches(wanted.get(i), got.get(i), tolerance, where + "[" + i + "]");
        }
      }
      default -> assertEquals(expected.toObject(), actual.toObject(), where);
    }
  }

  static void assertMatches(Tensor expected, Tensor actual, double tolerance, String where) {
    assertEquals(expected.isDefined(), actual.isDefined(), where);
    if (!expected.isDefined()) {
      return;
    }
    assertEquals(expected.dtype(), actual.dtype(), where);
    assertArrayEquals(expected.shape(), actual.shape(), where);
    switch (expected.dtype()) {
      case BOOL, UINT8, INT8, INT16, INT32, INT64 ->
          assertArrayEquals(expected.toLongArray(), actual.toLongArray(), where);
      default -> assertClose(expected.toDoubleArray(), actual.toDoubleArray(), tolerance, where);
    }
  }

  private static void assertClose(
      double[] expected, double[] actual, double tolerance, String where) {
    double largest =
        Arrays.stream(expected).filter(Double::isFinite).map(Math::abs).max().orElse(0);
    for (int i = 0; i < expected.length; i++) {
      boolean close =
          Double.isFinite(expected[i])
              ? Math.abs(expected[i] - actual[i]) <= tolerance * largest
              : Double.compare(expected[i], actual[i]) == 0;
      if (!close) {
        fail("%s: element %d is %s, expected %s".formatted(where, i, actual[i], expected[i]));
      }
    }
  }
}

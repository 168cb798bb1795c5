package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import dev.torchlink.DType;
import dev.torchlink.Tensor;
import dev.torchlink.Torchlink;
import dev.torchlink.Value;
import dev.torchlink.ValueKind;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Values to and from plain objects. */
class ValueTest extends Fixture {
  private static final String AWKWARD = "🙂 a\0b é";

  private record Point(int x, String label) {}

  @Test
  void scalarsKeepTheirKinds() {
    assertNull(Value.of(null).toObject());
    assertEquals(true, Value.of(true).toObject());
    for (Object one : List.of((byte) -1, (short) -1, -1, -1L)) {
      assertEquals(-1L, Value.of(one).toObject());
    }
    assertEquals(Long.MIN_VALUE, Value.of(Long.MIN_VALUE).toLong());
    assertEquals(1.5, Value.of(1.5f).toObject());
    assertEquals(-0.0, Value.of(-0.0).toObject());
    assertEquals("x", Value.of('x').toObject());
    assertEquals(2L, Value.of(Optional.of(2)).toObject());
    assertEquals(ValueKind.NONE, Value.of(Optional.empty()).kind());
  }

  @Test
  void textIsUnchangedInValuesKeysAndErrors() {
    assertEquals(AWKWARD, Value.of(AWKWARD).toText());
    assertEquals("", Value.of("").toText());
    Value dict = Value.of(Map.of(AWKWARD, 1));
    assertEquals(List.of(AWKWARD), dict.keys());
    assertEquals(1, dict.get(AWKWARD).toLong());
    assertEquals(List.of(AWKWARD), Value.namedTuple(List.of(AWKWARD), 1).keys());
    refused(NoSuchElementException.class, () -> dict.get("🙃"), "🙃");
  }

  @Test
  void containersNestAndKeepTheirOrder() {
    Map<Object, Object> map = new LinkedHashMap<>();
    map.put("z", Arrays.asList(1L, null, List.of()));
    map.put("a", Map.of(7L, "seven"));
    Value value = Value.dict(map);
    assertEquals(List.of("z", "a"), value.keys());
    assertEquals(map, value.toObject());
    assertEquals(List.of("z", "a"), List.copyOf(((Map<?, ?>) value.toObject()).keySet()));
    assertEquals("seven", value.get("a").get(7).toText());
    assertEquals(ValueKind.TUPLE, Value.list(Value.tuple()).get(0).kind());
  }

  @Test
  void arraysAreLists() {
    assertEquals(List.of(1L, 2L), Value.of(new int[] {1, 2}).toObject());
    assertEquals(List.of(1L), Value.of(new long[] {1}).toObject());
    assertEquals(List.of(true), Value.of(new boolean[] {true}).toObject());
    assertEquals(List.of("a"), Value.of(new String[] {"a"}).toObject());
    Tensor matrix = Tensor.from(new float[][] {{1, 2}, {3, 4}});
    assertArrayEquals(new long[] {2, 2}, matrix.shape());
    assertArrayEquals(new float[] {1, 2, 3, 4}, matrix.toFloatArray());
    assertEquals(DType.UINT8, Tensor.from(List.of(1, 2), DType.UINT8).dtype());
  }

  @Test
  void aRecordIsANamedTuple() {
    Value point = Value.of(new Point(3, "p"));
    assertEquals(ValueKind.NAMED_TUPLE, point.kind());
    assertEquals(3, point.get("x").toLong());
    assertEquals("p", point.get(1).toText());
    assertEquals(Map.of("x", 3L, "label", "p"), point.toObject());
  }

  @Test
  void aValueSharesItsTensorsAndOutlivesThem() {
    Tensor tensor = Tensor.zeros(2);
    Value value = Value.list(tensor);
    tensor.copyFrom(3);
    tensor.close();
    assertArrayEquals(new float[] {3, 3}, value.get(0).toTensor().toFloatArray());
  }

  @Test
  void plainResultsLeaveOnlyTheirTensorsOpen() {
    Value value = Value.of(Map.of("a", List.of(1, "b", Tensor.ones(1))));
    long before = Torchlink.liveHandles();
    value.keys();
    value.toObject();
    assertEquals(before + 1, Torchlink.liveHandles());
  }

  @Test
  void wrongUsesNameWhatCame() {
    Class<IllegalArgumentException> type = IllegalArgumentException.class;
    refused(type, () -> Value.of(List.of(BigInteger.ONE)), "java.math.BigInteger");
    refused(type, () -> Value.of(Map.of(1.5, 1)), "float");
    refused(type, () -> Value.of(Map.of(1, "int", 1L, "long")), "1");
    refused(type, () -> Value.namedTuple(List.of("a"), 1, 2));
    refused(type, Value.of("text")::toLong, "str", "int");
    refused(IndexOutOfBoundsException.class, () -> Value.list(1).get(5), "5");
  }

  @Test
  void cyclesAndDeepNestingAreRefused() {
    List<Object> cycle = new ArrayList<>();
    cycle.add(cycle);
    cycle.add(cycle);
    refused(IllegalArgumentException.class, () -> Value.of(cycle), "contains itself");

    Object nested = 1L;
    for (int depth = 0; depth < 100; depth++) {
      nested = List.of(nested);
    }
    Value deepest = Value.of(nested);
    assertEquals(nested, deepest.toObject());
    refused(IllegalArgumentException.class, () -> Value.list(deepest), "100");
    List<Object> deeper = List.of(nested);
    refused(IllegalArgumentException.class, () -> Value.of(deeper), "100");
  }
}

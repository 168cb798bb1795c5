package dev.torchlink;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Turns a value into Java's own boxes and collections. */
final class PlainObjects {
  private PlainObjects() {}

  static Object of(Value value) {
    return switch (value.kind()) {
      case NONE -> null;
      case BOOL -> value.toBool();
      case INT -> value.toLong();
      case FLOAT -> value.toDouble();
      case STRING -> value.toText();
      case TENSOR -> value.toTensor();
      case TUPLE, LIST -> list(value);
      case NAMED_TUPLE, DICT -> map(value);
    };
  }

  /** Converts a value whose structure the caller knows, and closes it. */
  @SuppressWarnings("unchecked")
  static <T> T consume(Value value) {
    try (value) {
      return (T) of(value);
    }
  }

  private static List<Object> list(Value value) {
    List<Object> list = new ArrayList<>();
    for (Value item : value.items()) {
      list.add(consume(item));
    }
    return list;
  }

  private static Map<Object, Object> map(Value value) {
    List<Object> keys = value.keys();
    List<Object> items = list(value);
    Map<Object, Object> map = new LinkedHashMap<>();
    for (int i = 0; i < keys.size(); i++) {
      map.put(keys.get(i), items.get(i));
    }
    return map;
  }
}

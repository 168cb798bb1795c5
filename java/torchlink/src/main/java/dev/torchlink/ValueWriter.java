package dev.torchlink;

import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Flattens plain objects, so that they reach native code in one crossing. Each item is a tag, a
 * word, and then whatever the word counts: a string's bytes, or a container's keys and its items.
 */
final class ValueWriter {
  private static final int MAX_NESTING = 100;
  private static final int MAX_BYTES = 1 << 30;
  private static final int VALUE_HANDLE = 127;

  // A record's accessor or a lazy list may give an object that nothing else refers to.
  private final List<NativeObject> held = new ArrayList<>();
  private byte[] bytes = new byte[64];
  private int size;

  private ValueWriter() {}

  static ValueWriter of(Object object) {
    ValueWriter writer = new ValueWriter();
    writer.write(object, 0);
    return writer;
  }

  static ValueWriter ofAll(Object[] objects) {
    ValueWriter writer = new ValueWriter();
    writer.word(objects.length);
    writer.writeAll(objects, 0);
    return writer;
  }

  static ValueWriter ofAll(List<?> objects) {
    return ofAll(objects.toArray());
  }

  /** Returns what was written, with spare room after it. */
  byte[] bytes() {
    return bytes;
  }

  /** Marks the point until which the handles that were written must stay valid. */
  void done() {
    Reference.reachabilityFence(held);
  }

  private void write(Object object, int depth) {
    if (object instanceof Tensor tensor) {
      held.add(tensor);
      item(ValueKind.TENSOR, tensor.swigCPtr);
    } else if (object instanceof Value value) {
      held.add(value);
      item(VALUE_HANDLE, value.swigCPtr);
    } else if (object == null) {
      item(ValueKind.NONE, 0);
    } else if (object instanceof Boolean flag) {
      item(ValueKind.BOOL, flag ? 1 : 0);
    } else if (object instanceof Double || object instanceof Float) {
      item(ValueKind.FLOAT, Double.doubleToRawLongBits(((Number) object).doubleValue()));
    } else if (object instanceof Long
        || object instanceof Integer
        || object instanceof Short
        || object instanceof Byte) {
      item(ValueKind.INT, ((Number) object).longValue());
    } else if (object instanceof String || object instanceof Character) {
      byte[] text = Utf8.encode(object.toString(), "text");
      item(ValueKind.STRING, text.length);
      int start = reserve(text.length);
      System.arraycopy(text, 0, bytes, start, text.length);
    } else {
      writeContainer(object, depth + 1);
    }
  }

  private void writeContainer(Object object, int depth) {
    if (depth > MAX_NESTING) {
      throw new IllegalArgumentException(
          "a value may nest " + MAX_NESTING + " deep, but this one is deeper or contains itself");
    }
    if (object instanceof List<?> list) {
      Object[] items = list.toArray();
      item(ValueKind.LIST, items.length);
      writeAll(items, depth);
    } else if (object instanceof Map<?, ?> map) {
      writeMap(map, depth);
    } else if (object.getClass().isArray()) {
      int length = Array.getLength(object);
      item(ValueKind.LIST, length);
      for (int i = 0; i < length; i++) {
        write(element(object, i), depth);
      }
    } else if (object instanceof Record record) {
      writeRecord(record, depth);
    } else if (object instanceof Optional<?> optional) {
      write(optional.orElse(null), depth);
    } else {
      throw new IllegalArgumentException(
          "expected null, a Boolean, a boxed number, a String, a Tensor, a Value, a List, an array,"
              + " a Map, a record or an Optional, got "
              + object.getClass().getName());
    }
  }

  /** Array.get is a native call, so the common arrays go round it. */
  private static Object element(Object array, int index) {
    if (array instanceof Object[] objects) {
      return objects[index];
    } else if (array instanceof float[] floats) {
      return floats[index];
    } else if (array instanceof long[] longs) {
      return longs[index];
    }
    return Array.get(array, index);
  }

  private void writeAll(Object[] objects, int depth) {
    for (Object object : objects) {
      write(object, depth);
    }
  }

  private void writeMap(Map<?, ?> map, int depth) {
    List<Object> keys = new ArrayList<>();
    List<Object> items = new ArrayList<>();
    for (Map.Entry<?, ?> entry : map.entrySet()) {
      keys.add(entry.getKey());
      items.add(entry.getValue());
    }
    item(ValueKind.DICT, keys.size());
    writeAll(keys.toArray(), depth);
    writeAll(items.toArray(), depth);
  }

  private void writeRecord(Record record, int depth) {
    RecordComponent[] components = record.getClass().getRecordComponents();
    item(ValueKind.NAMED_TUPLE, components.length);
    for (RecordComponent component : components) {
      write(component.getName(), depth);
    }
    for (RecordComponent component : components) {
      Method accessor = component.getAccessor();
      accessor.trySetAccessible();
      try {
        write(accessor.invoke(record), depth);
      } catch (IllegalAccessException | InvocationTargetException error) {
        throw new IllegalArgumentException("cannot read " + accessor, error);
      }
    }
  }

  private void item(ValueKind kind, long word) {
    item(kind.ordinal(), word);
  }

  private void item(int tag, long word) {
    int start = reserve(1);
    bytes[start] = (byte) tag;
    word(word);
  }

  private void word(long word) {
    int start = reserve(Long.BYTES);
    // Linking a VarHandle for this would slow every start.
    ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).putLong(start, word);
  }

  private int reserve(int count) {
    if (count > MAX_BYTES - size) {
      throw new IllegalArgumentException(
          "a value may take 1 GiB apart from its tensors, but this one is larger;"
              + " pass numbers in bulk with Tensor.of");
    }
    if (count > bytes.length - size) {
      bytes = Arrays.copyOf(bytes, (int) Math.min(MAX_BYTES, 2L * size + count));
    }
    size += count;
    return size - count;
  }
}

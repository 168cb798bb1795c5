package dev.torchlink;

import java.io.InvalidObjectException;
import java.io.ObjectStreamException;
import java.io.Serializable;
import java.util.function.Function;

/** What Java's serialization writes for a tensor or a value: its byte format, never its handle. */
final class SerialForm {
  record OfTensor(byte[] bytes) implements Serializable {
    private Object readResolve() throws ObjectStreamException {
      return read(bytes, Tensor::fromByteArray);
    }
  }

  record OfValue(byte[] bytes) implements Serializable {
    private Object readResolve() throws ObjectStreamException {
      return read(bytes, Value::fromByteArray);
    }
  }

  private SerialForm() {}

  private static Object read(byte[] bytes, Function<byte[], Object> reader)
      throws InvalidObjectException {
    try {
      return reader.apply(bytes);
    } catch (IllegalArgumentException damaged) {
      var error = new InvalidObjectException(damaged.getMessage());
      error.initCause(damaged);
      throw error;
    }
  }
}

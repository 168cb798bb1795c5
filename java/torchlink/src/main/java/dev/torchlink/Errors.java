package dev.torchlink;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.util.NoSuchElementException;
import java.util.concurrent.CancellationException;
import java.util.function.Supplier;

/** Makes the exception for each kind of failure. */
final class Errors {
  /** The facade's ErrorKind, in its order. */
  private enum Kind {
    INVALID_ARGUMENT,
    WRONG_TYPE,
    OUT_OF_RANGE,
    MISSING_KEY,
    INVALID_STATE,
    FILE_NOT_FOUND,
    IO,
    MODEL,
    OUT_OF_MEMORY,
    TIMEOUT,
    CANCELLED,
    QUEUE_FULL
  }

  private Errors() {}

  /** Called from native code, which throws the result. */
  static Throwable create(int kind, byte[] utf8, boolean declaresIo) {
    String message = Utf8.decode(utf8);
    Throwable error =
        switch (Kind.values()[kind]) {
          case INVALID_ARGUMENT, WRONG_TYPE -> new IllegalArgumentException(message);
          case OUT_OF_RANGE -> new IndexOutOfBoundsException(message);
          case MISSING_KEY -> new NoSuchElementException(message);
          case INVALID_STATE -> new IllegalStateException(message);
          case FILE_NOT_FOUND -> new NoSuchFileException(message);
          case IO -> new IOException(message);
          case MODEL -> new TorchException(message);
          case OUT_OF_MEMORY -> new OutOfMemoryError(message);
          case TIMEOUT -> new TorchTimeoutException(message);
          case CANCELLED -> new CancellationException(message);
          case QUEUE_FULL -> new QueueFullException(message);
        };
    return error instanceof IOException io && !declaresIo
        ? new UncheckedIOException(message, io)
        : error;
  }

  static <T> T nonNull(T argument, String name) {
    if (argument == null) {
      throw new NullPointerException("'" + name + "' is null");
    }
    return argument;
  }

  /** Returns an object's own description, or says that it is closed. */
  static String describe(Object object, Supplier<byte[]> description) {
    try {
      return Utf8.decode(description.get());
    } catch (IllegalStateException closed) {
      return object.getClass().getSimpleName() + "(closed)";
    }
  }
}

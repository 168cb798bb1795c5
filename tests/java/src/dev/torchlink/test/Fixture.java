package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.torchlink.Module;
import dev.torchlink.Scope;
import dev.torchlink.Torchlink;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.function.Executable;

/** Runs each test in a scope, and checks that it ends with the handles that it began with. */
abstract class Fixture {
  private long handles;
  private Scope scope;

  @BeforeEach
  void openScope() {
    handles = Torchlink.liveHandles();
    scope = Scope.open();
  }

  @AfterEach
  void closeScope() {
    scope.close();
    assertEquals(handles, Torchlink.liveHandles(), "handles left open");
  }

  static Path cases() {
    return Path.of(Objects.requireNonNull(System.getenv("TORCHLINK_CASES"), "TORCHLINK_CASES"));
  }

  /** Takes float32 [batch, 64], gives [batch, 1]. */
  static Path mlpFile() {
    return cases().resolve("basics/mlp.pt2");
  }

  /** Returns a method of the class Typed in tests/cases/groups/scripts.py. */
  static Module typed(String method) throws IOException {
    try (Module whole = Module.load(cases().resolve("scripts/typed.pt"))) {
      return whole.method(method);
    }
  }

  static ByteBuffer direct(float... elements) {
    ByteBuffer buffer = ByteBuffer.allocateDirect(Float.BYTES * elements.length);
    buffer.order(ByteOrder.nativeOrder()).asFloatBuffer().put(elements);
    return buffer;
  }

  /** Checks the exception's class, and that its message's first line holds each of the texts. */
  static <T extends Throwable> T refused(Class<T> type, Executable action, String... texts) {
    T error = assertThrowsExactly(type, action);
    for (String text : texts) {
      String line = error.getMessage().split("\n", 2)[0];
      assertTrue(line.contains(text), () -> "expected \"" + text + "\" in: " + line);
    }
    return error;
  }

  static void collectUntil(String what, BooleanSupplier condition) throws InterruptedException {
    for (int i = 0; i < 200 && !condition.getAsBoolean(); i++) {
      System.gc();
      Thread.sleep(25);
    }
    assertTrue(condition.getAsBoolean(), what);
  }
}

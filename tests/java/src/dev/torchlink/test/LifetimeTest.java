package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.torchlink.Module;
import dev.torchlink.Scope;
import dev.torchlink.Tensor;
import dev.torchlink.Torchlink;
import dev.torchlink.Value;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;

/** Closing, scopes and the collector. */
class LifetimeTest extends Fixture {
  @Test
  void aClosedObjectNeverReachesTheOneThatTookItsPlace() {
    Tensor first = Tensor.ones(1);
    first.close();
    Tensor second = Tensor.zeros(2);
    first.close();
    refused(IllegalStateException.class, first::numel, "Tensor is closed");
    assertEquals(2, second.numel());
    assertTrue(first.isClosed());
    assertFalse(second.isClosed());
    assertEquals("Tensor(closed)", first.toString());
  }

  @Test
  void aClosedArgumentIsRefused() throws IOException {
    Tensor open = Tensor.ones(1, 64);
    Tensor closed = Tensor.ones(1, 64);
    Value value = Value.of(1);
    closed.close();
    value.close();
    refused(IllegalStateException.class, () -> open.matmul(closed), "'other' is closed");
    refused(IllegalStateException.class, () -> open.add(value), "Value", "closed");
    refused(IllegalStateException.class, () -> Tensor.cat(List.of(open, closed)), "closed");
    try (Module model = Module.load(mlpFile())) {
      refused(IllegalStateException.class, () -> model.forward(closed), "closed");
      refused(IllegalStateException.class, () -> model.call(List.of(closed)), "closed");
      assertArrayEquals(new long[] {1, 1}, model.forward(open).shape());
    }
  }

  @Test
  void aScopeClosesTensorsAndValuesButNoModule() throws IOException {
    Tensor outside = Tensor.ones(1);
    Tensor inside;
    Value value;
    Module model;
    try (Scope scope = Scope.open()) {
      inside = outside.add(1);
      value = Value.of(inside);
      model = Module.load(mlpFile());
    }
    assertTrue(inside.isClosed() && value.isClosed());
    assertFalse(outside.isClosed() || model.isClosed());
    model.close();
  }

  @Test
  void keepHandsAnObjectOneScopeOutwards() {
    Tensor once;
    Tensor twice;
    try (Scope outer = Scope.open()) {
      try (Scope inner = Scope.open()) {
        once = inner.keep(Tensor.ones(1));
        twice = inner.keep(Tensor.ones(1));
      }
      assertFalse(once.isClosed());
      outer.keep(twice);
    }
    assertTrue(once.isClosed());
    assertFalse(twice.isClosed());
  }

  @Test
  void keepFindsEachOfManyObjects() {
    Tensor[] made = new Tensor[1000];
    try (Scope scope = Scope.open()) {
      for (int i = 0; i < made.length; i++) {
        Tensor.ones(1).close();
        made[i] = Tensor.ones(1);
      }
      for (int i = 0; i < made.length; i += 3) {
        scope.keep(scope.keep(made[i]));
      }
    }
    for (int i = 0; i < made.length; i++) {
      assertEquals(i % 3 != 0, made[i].isClosed(), "tensor " + i);
      made[i].close();
    }
  }

  @Test
  void aScopeBelongsToItsThread() {
    Tensor elsewhere;
    try (Scope scope = Scope.open()) {
      elsewhere = CompletableFuture.supplyAsync(() -> Tensor.ones(1), LifetimeTest::start).join();
      var closing = CompletableFuture.runAsync(scope::close, LifetimeTest::start);
      Throwable error = assertThrows(CompletionException.class, closing::join).getCause();
      assertInstanceOf(IllegalStateException.class, error);
    }
    assertFalse(elsewhere.isClosed());
    elsewhere.close();
  }

  private static void start(Runnable task) {
    new Thread(task).start();
  }

  @Test
  void closingAScopeClosesThoseLeftOpenInsideIt() {
    Scope outer = Scope.open();
    Scope inner = Scope.open();
    Tensor tensor = Tensor.ones(1);
    outer.close();
    assertTrue(tensor.isClosed());
    Tensor later = Tensor.ones(1);
    inner.close();
    assertFalse(later.isClosed());
    refused(IllegalStateException.class, () -> inner.keep(later), "closed");
  }

  @Test
  void aScopeForgetsWhatWasClosedByHand() throws InterruptedException {
    WeakReference<Tensor> first = new WeakReference<>(Tensor.ones(1));
    first.get().close();
    for (int i = 0; i < 1000; i++) {
      Tensor.ones(1).close();
    }
    collectUntil("the scope lets go", () -> first.refersTo(null));
  }

  @Test
  void theCollectorFreesWhatWasNeverClosed() throws InterruptedException {
    long before = Torchlink.liveHandles();
    // Twice, since the first sweep is scheduled in another way than the later ones.
    for (int round = 0; round < 2; round++) {
      Runnable forget = () -> Value.list(Tensor.ones(3), Tensor.ones(3)).items();
      CompletableFuture.runAsync(forget, LifetimeTest::start).join();
      collectUntil("the handles are dropped", () -> Torchlink.liveHandles() == before);
    }
  }

  @Test
  void sharedMemoryCountsOnceAndForAsLongAsAnyViewLives() {
    long size = 8 << 20;
    Tensor whole = Tensor.zeros(2, size / 8);
    long withWhole = Torchlink.liveBytes();
    Tensor corner = whole.transpose(0, 1).select(0, 0);
    assertTrue(Torchlink.liveBytes() < withWhole + size / 2);
    assertTrue(Torchlink.liveBytes() >= size);
    whole.close();
    assertTrue(Torchlink.liveBytes() >= size);
    corner.close();
  }
}

package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.torchlink.DType;
import dev.torchlink.Module;
import dev.torchlink.Options;
import dev.torchlink.Profile;
import dev.torchlink.QueueFullException;
import dev.torchlink.Scope;
import dev.torchlink.Stats;
import dev.torchlink.Tensor;
import dev.torchlink.TorchTimeoutException;
import dev.torchlink.Torchlink;
import dev.torchlink.Value;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Async calls, batching, timeouts, statistics and profiles. */
@Timeout(60)
class ServingTest extends Fixture {
  private static final int ENDLESS = -1;
  private static final Options ONE_LANE = new Options().maxBatch(4);

  /** Takes x and a number of rounds to spin for, and gives x + 1. */
  static Module spin(Options options) throws IOException {
    return Module.load(cases().resolve("serving/spin.pt"), options);
  }

  /** Occupies a model's only lane, so that the test decides what the queue holds. */
  private static CompletableFuture<Value> block(Module model) {
    CompletableFuture<Value> call = model.callAsync(Tensor.ones(1, 2), ENDLESS);
    while (model.stats().queueDepth() > 0) {
      Thread.yield();
    }
    return call;
  }

  private static float[] take(Future<Value> call) throws Exception {
    try (Value result = call.get()) {
      return result.toTensor().toFloatArray();
    }
  }

  private static Throwable failure(Future<?> call) {
    return assertThrows(ExecutionException.class, call::get).getCause();
  }

  @Test
  void aCallKeepsItsInputsAndItsResultIsInNoScope() throws Exception {
    try (Module model = spin(ONE_LANE)) {
      CompletableFuture<Value> blocker = block(model);
      CompletableFuture<Value> call;
      try (Scope scope = Scope.open()) {
        Tensor input = Tensor.wrap(direct(1, 2), DType.FLOAT32, 1, 2);
        call = model.callNamedAsync(Map.of("rounds", 1, "x", input));
      }
      System.gc();
      try (Scope scope = Scope.open()) {
        blocker.cancel(true);
        call.get();
      }
      assertArrayEquals(new float[] {2, 3}, take(call));
      refused(IllegalArgumentException.class, () -> model.callAsync("text", 1), "'x'");
    }
  }

  @Test
  void whatQueuedIsBatchedAndEachCallerGetsItsOwnRows() throws Exception {
    try (Module model = spin(ONE_LANE)) {
      CompletableFuture<Value> blocker = block(model);
      List<Future<Value>> calls = new ArrayList<>();
      for (int i = 0; i < 4; i++) {
        calls.add(model.callAsync(Tensor.full(new long[] {1, 1}, i), 1));
      }
      assertEquals(4, model.stats().queueDepth());
      assertTrue(blocker.cancel(false));
      assertThrows(CancellationException.class, blocker::get);
      for (int i = 0; i < 4; i++) {
        assertArrayEquals(new float[] {i + 1}, take(calls.get(i)));
      }
      Stats stats = model.stats();
      assertEquals(
          List.of(5L, 1L, 4L), List.of(stats.calls(), stats.errors(), stats.largestBatch()));
      assertTrue(stats.latency(50) > 0);
    }
  }

  @Test
  void paddedCallsOfManyLengthsMatchLoneOnes() throws Exception {
    Path file = cases().resolve("serving/tokens.pt2");
    Options padded = new Options().maxBatch(8).pad("ids", 0).pad("mask", 0);
    assertEquals(padded, RoundTripTest.deserialize(RoundTripTest.serialize(padded)));
    try (Module reference = Module.load(file);
        Module model = Module.load(file, padded)) {
      List<Object[]> inputs = new ArrayList<>();
      for (int i = 0; i < 300; i++) {
        Tensor ids = Tensor.arange(i % 40, i % 40 + 1 + i % 7).unsqueeze(0);
        inputs.add(new Object[] {ids, Tensor.ones(ids.shape(), DType.INT64)});
      }
      List<CompletableFuture<Value>> calls = inputs.stream().map(model::callAsync).toList();
      for (int i = 0; i < calls.size(); i++) {
        try (Value result = calls.get(i).get()) {
          Matching.assertMatches(reference.call(inputs.get(i)), result, 1e-5, "call " + i);
        }
      }
    }
  }

  @Test
  void aFullQueueIsRefusedAtOnce() throws Exception {
    try (Module model = spin(ONE_LANE.maxQueue(1))) {
      Tensor x = Tensor.ones(1, 1);
      CompletableFuture<Value> blocker = block(model);
      CompletableFuture<Value> queued = model.callAsync(x, 1);
      refused(QueueFullException.class, () -> model.callAsync(x, 1), "queue is full");
      refused(QueueFullException.class, () -> model.call(x, 1), "queue is full");
      assertEquals(2, model.stats().rejected());
      blocker.cancel(true);
      assertArrayEquals(new float[] {2}, take(queued));
    }
  }

  @Test
  void theModelsTimeoutEndsBlockingAndAsyncCalls() throws Exception {
    try (Module model = spin(new Options().timeout(Duration.ofMillis(50)))) {
      Tensor x = Tensor.ones(1);
      refused(TorchTimeoutException.class, () -> model.call(x, ENDLESS), "0.05 s");
      assertInstanceOf(TorchTimeoutException.class, failure(model.callAsync(x, ENDLESS)));
    }
  }

  @Test
  void completingTheFutureStopsTheCallBeforeItsStagesRun() throws Exception {
    try (Module model = spin(ONE_LANE)) {
      Tensor x = Tensor.ones(1, 1);
      CompletableFuture<Value> call = block(model);
      CompletableFuture<Value> retried = call.exceptionally(error -> model.call(x, 1));
      call.orTimeout(10, TimeUnit.MILLISECONDS);
      assertArrayEquals(new float[] {2}, take(retried));
      assertInstanceOf(TimeoutException.class, failure(call));

      assertTrue(block(model).complete(null));
      assertArrayEquals(new float[] {2}, take(model.callAsync(x, 1)));
    }
  }

  @Test
  void aStageMayWaitForAnotherCall() throws Exception {
    try (Module model = spin(ONE_LANE)) {
      CompletableFuture<Value> blocker = block(model);
      CompletableFuture<Value> call = model.callAsync(Tensor.zeros(1, 1), 1);
      CompletableFuture<Value> chained =
          call.thenApply(
              first -> {
                try (first) {
                  return model.callAsync(first, 1).join();
                }
              });
      blocker.cancel(true);
      assertArrayEquals(new float[] {2}, take(chained));
    }
  }

  @Test
  void aResultThatLosesToACancellationIsClosed() throws Exception {
    Tensor x = Tensor.ones(1);
    long before = Torchlink.liveHandles();
    try (Module model = spin(new Options())) {
      for (int i = 0; i < 2000; i++) {
        CompletableFuture<Value> call = model.callAsync(x, 0);
        for (int spin = i % 100; spin > 0; spin--) {
          Thread.yield();
        }
        if (!call.cancel(true)) {
          call.get().close();
        }
      }
    }
    awaitQuiet();
    assertEquals(before, Torchlink.liveHandles());
  }

  /** Waits until the threads that complete futures have ended. */
  private static void awaitQuiet() throws InterruptedException {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().equals("torchlink-async")) {
        thread.join();
      }
    }
  }

  @Test
  void closingAModelSettlesEveryCallEvenOneThatIsStarting() throws Exception {
    Tensor x = Tensor.ones(1);
    for (int round = 0; round < 20; round++) {
      Module model = spin(new Options().maxQueue(Integer.MAX_VALUE));
      List<Future<Value>> calls = new ArrayList<>(List.of(model.callAsync(x, ENDLESS)));
      FutureTask<Void> starter =
          new FutureTask<>(
              () -> {
                while (true) {
                  calls.add(model.callAsync(x, ENDLESS));
                }
              });
      new Thread(starter).start();
      Thread.sleep(1);
      model.close();
      assertInstanceOf(IllegalStateException.class, failure(starter));
      for (Future<Value> call : calls) {
        assertTrue(
            assertInstanceOf(IllegalStateException.class, failure(call))
                .getMessage()
                .contains("closed"));
      }
    }
  }

  @Test
  void aCallOutlivesAModelThatIsOnlyForgotten() throws Exception {
    Tensor x = Tensor.ones(1);
    long before = Torchlink.liveHandles();
    Module model = spin(new Options());
    CompletableFuture<Value> call = model.callAsync(x, ENDLESS);
    WeakReference<Module> weak = new WeakReference<>(model);
    model = null;
    collectUntil(
        "the model is swept", () -> weak.refersTo(null) && Torchlink.liveHandles() == before);
    Thread.sleep(50);
    assertFalse(call.isDone());
    assertTrue(call.cancel(true));
  }

  @Test
  void aProfileCountsOperatorsAndWritesATrace(@TempDir Path folder) throws IOException {
    try (Module model = spin(new Options().optimize(false))) {
      Profile profile = model.profile(Tensor.ones(2), 5);
      assertEquals(5, profile.runs("aten::mul"));
      assertEquals(1, profile.operators().stream().mapToDouble(profile::share).sum(), 1e-9);
      profile.saveTrace(folder.resolve("trace.json"));
      assertTrue(Files.readString(folder.resolve("trace.json")).contains("aten::mul"));
      Profile named = model.profileNamed(Map.of("x", Tensor.ones(2), "rounds", 3));
      assertEquals(3, named.runs("aten::mul"));
    }
  }
}

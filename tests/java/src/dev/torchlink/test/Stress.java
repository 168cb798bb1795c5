package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.torchlink.DType;
import dev.torchlink.Module;
import dev.torchlink.Options;
import dev.torchlink.Scope;
import dev.torchlink.Tensor;
import dev.torchlink.Torchlink;
import dev.torchlink.Value;
import java.io.File;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.LongAdder;

/**
 * Makes random calls from many threads on shared tensors and models, while others close them. Each
 * must give the right result, or say that something is closed. The properties seconds and seed set
 * it up. It ends by exiting in the middle of all that.
 */
final class Stress {
  private static final int THREADS = 8;
  private static final int PHASES = 10;
  private static final int WIDTH = 64;
  private static final int KINDS = 16;

  /** A tensor whose rows are those of {@link #elements}. */
  private record Held(Tensor tensor, int first, int rows) {}

  private record Usage(long megabytes, int threads, int files) {}

  private final AtomicReferenceArray<Held> tensors = new AtomicReferenceArray<>(32);

  /** The MLP, the MLP in batches, and a model that adds 1 after any number of rounds. */
  private final AtomicReferenceArray<Module> models = new AtomicReferenceArray<>(3);

  private final LongAdder steps = new LongAdder();
  private final LongAdder metClosed = new LongAdder();
  private final float[] scores;

  private Stress() throws IOException {
    try (Module saved = Module.load(Fixture.mlpFile(), new Options().optimize(false));
        Scope scope = Scope.open()) {
      scores = saved.forward(Tensor.of(elements(0, KINDS), KINDS, WIDTH)).toFloatArray();
    }
    for (int i = 0; i < models.length(); i++) {
      models.set(i, load(i));
    }
  }

  public static void main(String[] arguments) throws Exception {
    Stress stress = new Stress();
    Random seeds = new Random(Long.getLong("seed", 1));
    long phase = Long.getLong("seconds", 5) * 1_000_000_000 / PHASES;
    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    try {
      List<Usage> usages = new ArrayList<>();
      for (int i = 0; i < PHASES; i++) {
        for (Future<?> thread : stress.start(pool, seeds, phase)) {
          thread.get();
        }
        usages.add(stress.settle());
        System.out.println(
            stress.steps + " steps, " + stress.metClosed + " met a close, " + usages.get(i));
      }
      Usage warm = usages.get(PHASES / 3);
      Usage last = usages.get(PHASES - 1);
      assertTrue(last.megabytes() < warm.megabytes() + 64, "memory grew");
      assertTrue(last.threads() <= warm.threads() + THREADS, "threads grew");
      assertTrue(last.files() <= warm.files(), "open files grew");
      assertTrue(stress.metClosed.sum() > 0, "no call met a close");
    } catch (Exception | AssertionError failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    stress.start(pool, seeds, 60_000_000_000L);
    Thread.sleep(seeds.nextInt(200));
    System.exit(0);
  }

  private List<Future<?>> start(ExecutorService pool, Random seeds, long nanoseconds) {
    long start = System.nanoTime();
    List<Future<?>> threads = new ArrayList<>();
    for (int i = 0; i < THREADS; i++) {
      Random random = new Random(seeds.nextLong());
      threads.add(
          pool.submit(
              () -> {
                while (System.nanoTime() - start < nanoseconds) {
                  stepOrMeetClose(random);
                }
                return null;
              }));
    }
    return threads;
  }

  /** Drops every tensor, and waits until only the models are left. */
  private Usage settle() throws Exception {
    for (int i = 0; i < tensors.length(); i++) {
      tensors.set(i, null);
    }
    Fixture.collectUntil("handles are left", () -> Torchlink.liveHandles() == models.length());
    return new Usage(
        Trials.memory("RssAnon") >> 20,
        new File("/proc/self/task").list().length,
        new File("/proc/self/fd").list().length);
  }

  private static Module load(int which) throws IOException {
    return switch (which) {
      case 0 -> Module.load(Files.readAllBytes(Fixture.mlpFile()));
      case 1 -> Module.load(Fixture.mlpFile(), new Options().maxBatch(32));
      default -> ServingTest.spin(new Options());
    };
  }

  /** Each row is one of a few kinds, which follow each other from the first. */
  private static float[] elements(int first, int rows) {
    float[] data = new float[rows * WIDTH];
    for (int i = 0; i < data.length; i++) {
      data[i] = (first + i / WIDTH) % KINDS / 4f - i % WIDTH / 16f;
    }
    return data;
  }

  private void stepOrMeetClose(Random random) throws Exception {
    steps.increment();
    try {
      step(random);
    } catch (IllegalStateException | ExecutionException error) {
      if (!error.getMessage().matches(".*(is closed|closed before the call finished)")) {
        throw error;
      }
      metClosed.increment();
    }
  }

  private void step(Random random) throws Exception {
    int slot = random.nextInt(tensors.length());
    Held held = tensors.get(slot);
    int action = random.nextInt(1000);
    if (held == null || action < 200) {
      Held old = tensors.getAndSet(slot, create(random));
      if (old != null && random.nextBoolean()) { // The others are left to the collector.
        old.tensor().close();
      }
    } else if (action < 240) {
      held.tensor().close();
    } else if (action < 340) {
      int skip = random.nextInt(held.rows());
      Tensor view = held.tensor().slice(0, skip, held.rows());
      tensors.set(
          random.nextInt(tensors.length()),
          new Held(view, held.first() + skip, held.rows() - skip));
    } else if (action < 995) {
      try (Scope scope = Scope.open()) {
        use(held, random);
      }
    } else if (action < 999) {
      int which = random.nextInt(models.length());
      models.getAndSet(which, load(which)).close();
    } else if (random.nextInt(4) == 0) {
      System.gc();
    }
  }

  private static Held create(Random random) {
    int first = random.nextInt(KINDS);
    int rows = 1 + random.nextInt(random.nextInt(30) == 0 ? 1000 : 8);
    float[] data = elements(first, rows);
    Tensor tensor =
        random.nextBoolean()
            ? Tensor.of(data, rows, WIDTH)
            : Tensor.wrap(Fixture.direct(data), DType.FLOAT32, rows, WIDTH);
    return new Held(tensor, first, rows);
  }

  private void use(Held held, Random random) throws Exception {
    Tensor tensor = held.tensor();
    float[] expected = elements(held.first(), held.rows());
    Module mlp = models.get(random.nextInt(2));
    Module spin = models.get(2);
    switch (random.nextInt(8)) {
      case 0 ->
          assertArrayEquals(expected, tensor.transpose(0, 1).copy().transpose(0, 1).toFloatArray());
      case 1 ->
          assertArrayEquals(expected, Tensor.fromByteArray(tensor.toByteArray()).toFloatArray());
      case 2 -> {
        FloatBuffer view = tensor.asByteBuffer().asFloatBuffer();
        tensor.close();
        Tensor.ones(expected.length);
        assertEquals(FloatBuffer.wrap(expected), view);
      }
      case 3, 4 -> checkScores(held, mlp.forward(tensor));
      case 5 -> {
        try (Value result = mlp.callAsync(tensor).get()) {
          checkScores(held, result.toTensor());
        }
      }
      case 6 -> {
        CompletableFuture<Value> endless = spin.callAsync(tensor, -1);
        Thread.yield();
        assertTrue(endless.cancel(true) || endless.isCompletedExceptionally());
        assertArrayEquals(expected, spin.call(tensor, 3).toTensor().sub(1).toFloatArray());
      }
      default -> {
        Tensor narrow = tensor.slice(1, 0, 3);
        RuntimeException error = assertThrows(RuntimeException.class, () -> mlp.forward(narrow));
        if (!error.getMessage().contains("expected [batch, 64]")) {
          throw error;
        }
      }
    }
  }

  private void checkScores(Held held, Tensor result) {
    float[] expected = new float[held.rows()];
    for (int i = 0; i < expected.length; i++) {
      expected[i] = scores[(held.first() + i) % KINDS];
    }
    assertArrayEquals(expected, result.toFloatArray(), 1e-5f);
  }
}

package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.torchlink.DType;
import dev.torchlink.Module;
import dev.torchlink.Tensor;
import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Many threads on the same objects. */
class ThreadsTest extends Fixture {
  private static final int THREADS = 16;

  private final ExecutorService pool = Executors.newFixedThreadPool(THREADS);

  @AfterEach
  void stopPool() {
    pool.shutdownNow();
  }

  private void onEveryThread(IntConsumer task) throws Exception {
    List<Callable<Object>> tasks = new ArrayList<>();
    for (int i = 0; i < THREADS; i++) {
      int number = i;
      tasks.add(Executors.callable(() -> task.accept(number)));
    }
    for (Future<Object> result : pool.invokeAll(tasks)) {
      result.get();
    }
  }

  @Test
  void eachCallerOfOneModuleGetsItsOwnResult() throws Exception {
    try (Module model = Module.load(mlpFile())) {
      List<Tensor> inputs = new ArrayList<>();
      List<float[]> expected = new ArrayList<>();
      for (int i = 0; i < THREADS; i++) {
        inputs.add(Tensor.randn(new long[] {1 + i * i, 64}, i));
        expected.add(model.forward(inputs.get(i)).toFloatArray());
      }
      onEveryThread(
          i -> {
            for (int round = 0; round < 100; round++) {
              try (Tensor result = model.forward(inputs.get(i))) {
                assertArrayEquals(expected.get(i), result.toFloatArray(), 1e-5f);
              }
            }
          });
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void callersKeepNoThreadsOfTheirOwn() throws Exception {
    Tensor large = Tensor.ones(4096, 64);
    try (Module model = Module.load(mlpFile())) {
      model.forward(large);
      onEveryThread(i -> {});
      int before = new File("/proc/self/task").list().length;
      // One at a time, so that each finds the cores idle.
      onEveryThread(
          i -> {
            synchronized (model) {
              model.forward(large).close();
            }
          });
      int added = new File("/proc/self/task").list().length - before;
      // The JVM starts a few of its own as it goes.
      assertTrue(added < THREADS / 2, added + " more threads");
    }
  }

  @Test
  void closingAModelOrAnInputDuringCallsEndsThemCleanly() throws Exception {
    byte[] file = Files.readAllBytes(mlpFile());
    float[] expected;
    try (Module model = Module.load(file)) {
      expected = model.forward(Tensor.ones(256, 64)).toFloatArray();
    }
    for (int round = 0; round < 20; round++) {
      try (Module model = Module.load(file);
          Tensor input = Tensor.wrap(direct(new float[256 * 64]), DType.FLOAT32, 256, 64)) {
        input.copyFrom(1);
        CountDownLatch running = new CountDownLatch(4);
        Callable<String> caller =
            () -> {
              while (true) {
                try (Tensor result = model.forward(input)) {
                  assertArrayEquals(expected, result.toFloatArray(), 1e-5f);
                } catch (IllegalStateException closed) {
                  return closed.getMessage();
                } finally {
                  running.countDown();
                }
              }
            };
        List<Future<String>> callers =
            List.of(pool.submit(caller), pool.submit(caller), pool.submit(caller));
        running.await();
        (round % 2 == 0 ? model : input).close();
        for (Future<String> ended : callers) {
          assertTrue(ended.get().endsWith("is closed"), ended.get());
        }
      }
    }
  }

  @Test
  void aTensorThatIsClosedElsewhereGivesItsOwnElementsOrNone() throws Exception {
    AtomicReferenceArray<Tensor> places = new AtomicReferenceArray<>(4);
    for (int place = 0; place < 4; place++) {
      places.set(place, Tensor.of(new int[] {place}, 1));
    }
    onEveryThread(
        i -> {
          for (int round = 0; round < 10_000; round++) {
            int place = (round + i) % 4;
            Tensor old = places.get(place);
            try {
              assertEquals(place, old.toIntArray()[0]);
            } catch (IllegalStateException closed) {
              assertTrue(old.isClosed());
            }
            places.getAndSet(place, Tensor.of(new int[] {place}, 1)).close();
            old.close();
          }
        });
    for (int place = 0; place < 4; place++) {
      places.get(place).close();
    }
  }
}

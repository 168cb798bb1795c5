package dev.torchlink.test;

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
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;

/** The programs that {@link ProcessTest} runs. */
final class Trials {
  private static final long MIB = 1 << 20;

  private Trials() {}

  public static void main(String[] arguments) throws Exception {
    switch (arguments[0]) {
      case "exit" -> {
        keepBusy();
        System.exit(7);
      }
      case "return" -> keepBusy();
      case "hook" -> hook();
      case "stress" -> Stress.main(arguments);
      case "cycles" -> cycles();
      case "threads" -> threads();
      case "forget" -> forget();
      case "close" -> close();
      case "redeploy" -> redeploy();
      case "virtual" -> virtual();
      case "operators" -> operators();
      case "unloadable" -> unloadable();
      default -> throw new AssertionError(arguments[0]);
    }
  }

  private static void keepBusy() throws Exception {
    ServingTest.spin(new Options()).callAsync(Tensor.ones(1), -1);
    Module model = Module.load(Fixture.mlpFile());
    Path traced = Fixture.mlpFile().resolveSibling("mlp.pt");
    List<Callable<AutoCloseable>> tasks =
        List.of(
            () -> Module.load(Fixture.mlpFile()),
            () -> Module.load(traced),
            () -> model.forward(Tensor.ones(1, 64)),
            () -> model.callAsync(Tensor.ones(1, 64)).get(),
            () -> model.forward(Tensor.ones(4096, 64)),
            () -> Tensor.of(new float[1 << 20], -1).softmax());
    CountDownLatch started = new CountDownLatch(tasks.size());
    for (Callable<AutoCloseable> task : tasks) {
      Thread thread =
          new Thread(
              () -> {
                started.countDown();
                while (true) {
                  try {
                    task.call().close();
                  } catch (Exception error) {
                    throw new AssertionError(error);
                  }
                }
              });
      thread.setDaemon(true);
      thread.start();
    }
    started.await();
    Thread.sleep(Integer.getInteger("delay"));
  }

  private static void hook() throws IOException {
    Module model = Module.load(Fixture.mlpFile());
    Runnable call =
        () -> {
          long[] shape = model.forward(Tensor.ones(1, 64)).shape();
          System.out.println("the hook got " + Arrays.toString(shape));
        };
    Runtime.getRuntime().addShutdownHook(new Thread(call));
  }

  static long memory(String field) throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith(field))
        .mapToLong(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }

  /** The slack is the JIT compiler's. It is under 32 bytes for each of a million cycles. */
  private static void assertFlat(int count, Callable<?> step) throws Exception {
    for (int i = 0; i < count / 5; i++) {
      step.call();
    }
    long handles = Torchlink.liveHandles();
    long before = memory("RssAnon");
    for (int i = 0; i < count; i++) {
      step.call();
    }
    assertEquals(handles, Torchlink.liveHandles());
    long growth = memory("RssAnon") - before;
    assertTrue(growth < 24 * MIB, "grew by " + growth + " bytes");
  }

  private static void cycles() throws Exception {
    float[] data = new float[64];
    ByteBuffer shared = Fixture.direct(data);
    Random random = new Random(1);
    try (Module model = Module.load(Fixture.mlpFile())) {
      assertFlat(
          1_000_000,
          () -> {
            try (Tensor tensor = Tensor.of(data, 64);
                Tensor wrapped = Tensor.wrap(shared, DType.FLOAT32, 1, 64)) {
              if (random.nextInt(100) == 0) {
                assertThrows(IllegalArgumentException.class, () -> model.call(tensor));
                model.call(wrapped).close();
              }
              return tensor.toFloatArray();
            }
          });
    }
  }

  private static void threads() throws Exception {
    Random random = new Random(1);
    try (Module model = Module.load(Fixture.mlpFile())) {
      Callable<long[]> call =
          () -> {
            try (Scope scope = Scope.open()) {
              return model.forward(Tensor.ones(1 + random.nextInt(200), 64)).shape();
            }
          };
      assertFlat(
          10_000,
          () -> {
            FutureTask<long[]> task = new FutureTask<>(call);
            new Thread(task).start();
            return task.get();
          });
    }
  }

  /** Forgets 2 GiB in each of the ways in which a small Java object can hold a large block. */
  private static void forget() throws Exception {
    Torchlink.version();
    long before = memory("VmRSS");
    for (int i = 0; i < 4 * 256; i++) {
      Tensor tensor = Tensor.ones(2 * MIB);
      switch (i / 256) {
        case 0 -> tensor.reshape(-1);
        case 1 -> tensor.select(0, 0);
        case 2 -> Value.list(tensor);
        default -> tensor.asByteBuffer();
      }
      tensor.close();
    }
    long growth = memory("VmHWM") - before;
    assertTrue(growth < 1024 * MIB, "grew by " + growth + " bytes");
    forgetWhileCopying();
  }

  /**
   * These threads are nearly always inside a copy, which holds up the collector. Resident memory
   * would also count what malloc keeps back for each of them.
   */
  private static void forgetWhileCopying() throws Exception {
    float[] data = new float[(int) (2 * MIB)];
    Runnable copy =
        () -> {
          for (int i = 0; i < 128; i++) {
            Tensor.of(data, -1);
            long live = Torchlink.liveBytes();
            assertTrue(live < 512 * MIB, live + " bytes are live");
          }
        };
    List<FutureTask<?>> copiers = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      copiers.add(new FutureTask<>(copy, null));
      new Thread(copiers.get(i)).start();
    }
    for (FutureTask<?> copier : copiers) {
      copier.get();
    }
  }

  private static void close() {
    Tensor.ones(1).close();
    WeakReference<Object> garbage = new WeakReference<>(new Object());
    for (int i = 0; i < 256; i++) {
      try (Scope scope = Scope.open()) {
        Tensor.ones(2 * MIB).reshape(2, -1).transpose(0, 1);
      }
    }
    Tensor.ones(80 * MIB).close();
    Tensor.ones(1).close();
    assertTrue(garbage.get() != null, "a collection ran");
  }

  /** A web application that keeps things in static fields and never closes them. */
  public static final class Application implements Supplier<ByteBuffer> {
    private static final List<Object> KEPT = new ArrayList<>();

    @Override
    public ByteBuffer get() {
      try (Scope scope = Scope.open()) {
        Module model = Module.load(Files.readAllBytes(Fixture.mlpFile()));
        Tensor input = Tensor.wrap(Fixture.direct(new float[64]), DType.FLOAT32, 1, 64);
        KEPT.addAll(List.of(model, scope.keep(input), model.forward(input).asByteBuffer()));
        assertThrows(IllegalArgumentException.class, () -> model.call("text"));
        model.callAsync(input).join();
        return Tensor.full(new long[] {16 * MIB}, 7).asByteBuffer();
      } catch (IOException error) {
        throw new AssertionError(error);
      }
    }
  }

  private static void redeploy() throws Exception {
    List<ByteBuffer> survivors = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      WeakReference<ClassLoader> loader = deploy(survivors);
      Fixture.collectUntil("the class loader is collected", () -> loader.refersTo(null));
    }
    // The JDK keeps one such thread for its own files.
    Fixture.collectUntil(
        "the sweeping threads end",
        () ->
            Thread.getAllStackTraces().keySet().stream()
                    .filter(thread -> thread.getName().startsWith("Cleaner-"))
                    .count()
                <= 1);
    for (ByteBuffer survivor : survivors) {
      assertEquals(7, survivor.getFloat(survivor.capacity() - Float.BYTES));
    }
  }

  private static WeakReference<ClassLoader> deploy(List<ByteBuffer> survivors) throws Exception {
    List<URL> urls = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
      urls.add(Path.of(entry).toUri().toURL());
    }
    try (var loader =
        new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Object application =
          loader.loadClass(Application.class.getName()).getConstructor().newInstance();
      survivors.add((ByteBuffer) ((Supplier<?>) application).get());
      return new WeakReference<>(loader);
    }
  }

  private static void virtual() throws Exception {
    var threads =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    try (Module model = ServingTest.spin(new Options().maxBatch(16))) {
      List<Future<?>> callers = new ArrayList<>();
      for (int i = 0; i < 1000; i++) {
        int number = i;
        Runnable caller =
            () -> {
              // The scope must follow the thread from one carrier to another.
              try (Scope scope = Scope.open()) {
                Tensor input = Tensor.full(new long[] {1, 1}, number);
                try (Value first = model.callAsync(input, 10).join()) {
                  assertEquals(number + 2, model.call(first, 10).toTensor().toFloatArray()[0]);
                }
              }
            };
        callers.add(threads.submit(caller));
      }
      for (Future<?> caller : callers) {
        caller.get();
      }
    }
    assertEquals(0, Torchlink.liveHandles());
  }

  private static void operators() throws IOException {
    Path folder = Fixture.cases().resolve("custom");
    Torchlink.loadLibrary(Path.of(Files.readString(folder.resolve("torchvision-library"))));
    Value call = Value.fromByteArray(Files.readAllBytes(folder.resolve("nms.call")));
    for (String file : List.of("nms.pt2", "nms.pt")) {
      Value result = Module.load(folder.resolve(file)).call(call.get(0).items().toArray());
      Matching.assertMatches(call.get(1), result, 0, file);
    }
  }

  private static void unloadable() {
    String place = System.getProperty("torchlink.libtorch");
    for (int i = 0; i < 2; i++) {
      Fixture.refused(UnsatisfiedLinkError.class, () -> Tensor.of(new float[1], 1), place);
      Fixture.refused(UnsatisfiedLinkError.class, () -> Module.load(new byte[0]), place);
      Fixture.refused(UnsatisfiedLinkError.class, Torchlink::devices, place);
    }
  }
}

package bench;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** One engine in one JVM, which serves the commands that workers.py describes. */
abstract class Worker {
  /** A loaded model, which any thread may run. */
  interface Runner {
    float[] run(Input[] inputs) throws Exception;
  }

  /** The thread setting to try on a peer. */
  static final int THREADS = Integer.getInteger("bench.threads", 0);

  static Object lastResult;

  private final Map<String, Task> tasks = new HashMap<>();
  private final ExecutorService pool = Executors.newCachedThreadPool();
  private Runner runner;
  private double secondsToLoad;

  /** Frees the last model, if there is one and loading the next would not. */
  void unload() throws Exception {}

  /** Loads a model in place of the last one. */
  Runner load(Path model, int maxBatch, Input[] example) throws Exception {
    throw new UnsupportedOperationException("this engine is not timed on models");
  }

  /** Returns a task that copies the data into a tensor, reads it into a new array and closes it. */
  abstract Task roundTrip(float[] data, long[] shape) throws Exception;

  /** Returns the tensor task with a name. */
  Task task(String name) throws Exception {
    if (!name.equals("round-trip")) {
      throw new IllegalArgumentException("no task is called " + name);
    }
    return roundTrip(new float[64], new long[] {1, 64});
  }

  final void serve() {
    var commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try {
      for (String line = commands.readLine(); line != null; line = commands.readLine()) {
        String[] words = line.split(" ");
        System.out.println(
            switch (words[0]) {
              case "load" -> answerLoad(words);
              case "use" -> answerUse(words, 1);
              case "opening" -> Double.toString(secondsToLoad);
              case "time" -> answerTime(words);
              case "serve" -> answerServe(words);
              default -> throw new IllegalArgumentException(line);
            });
      }
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1);
    }
    pool.shutdown();
  }

  private String answerLoad(String[] words) throws Exception {
    Input[] example = inputs(words, 3);
    unload();
    long start = System.nanoTime();
    runner = load(Path.of(words[1]), Integer.parseInt(words[2]), example);
    secondsToLoad = (System.nanoTime() - start) / 1e9;
    return answerUse(words, 3);
  }

  private static Input[] inputs(String[] words, int first) throws Exception {
    Input[] inputs = new Input[words.length - first];
    for (int i = 0; i < inputs.length; i++) {
      inputs[i] = Input.read(Path.of(words[first + i]));
    }
    return inputs;
  }

  private String answerUse(String[] words, int first) throws Exception {
    Input[] inputs = inputs(words, first);
    tasks.put("model", () -> runner.run(inputs));
    return text(runner.run(inputs));
  }

  private String answerServe(String[] words) throws Exception {
    Sentences sentences = new Sentences(Input.read(Path.of(words[1])));
    return sentences.serve(runner, pool, Integer.parseInt(words[2]));
  }

  static String text(float[] elements) {
    StringJoiner output = new StringJoiner(" ");
    for (float element : elements) {
      output.add(Float.toString(element));
    }
    return output.toString();
  }

  private String answerTime(String[] words) throws Exception {
    if (!tasks.containsKey(words[1])) {
      tasks.put(words[1], task(words[1]));
    }
    Task task = tasks.get(words[1]);
    long budget = (long) (Double.parseDouble(words[2]) * 1e9);
    int callers = Integer.parseInt(words[3]);

    long before = System.nanoTime();
    task.run();
    long start = System.nanoTime();
    if (callers == 1 && start - before > Math.max(budget, 200_000_000)) {
      return Double.toString((start - before) / 1e9);
    }
    long calls = 0;
    if (callers == 1) {
      calls = repeat(task, start, budget);
    } else {
      Callable<Long> caller = () -> repeat(task, start, budget);
      for (Future<Long> count : pool.invokeAll(Collections.nCopies(callers, caller))) {
        calls += count.get();
      }
    }
    return Double.toString((System.nanoTime() - start) / 1e9 / calls);
  }

  /** Returns how many calls it made. Short calls run in batches, to hide the cost of the clock. */
  private static long repeat(Task task, long start, long budget) throws Exception {
    long calls = 0;
    long batch = 1;
    long elapsed;
    do {
      Object result = null;
      for (long i = 0; i < batch; i++) {
        result = task.run();
      }
      lastResult = result;
      calls += batch;
      elapsed = System.nanoTime() - start;
      if (elapsed < budget / 64) {
        batch *= 2;
      }
    } while (elapsed < budget);
    return calls;
  }
}

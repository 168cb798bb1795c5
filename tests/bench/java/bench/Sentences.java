package bench;

import java.util.Arrays;
import java.util.Collections;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;

/** Requests of mixed lengths, one sentence each. */
final class Sentences {
  private final Input[][] requests;

  /** Takes rows of tokens, each followed by zeros. */
  Sentences(Input padded) {
    int width = (int) padded.shape()[1];
    requests = new Input[(int) padded.shape()[0]][];
    for (int i = 0; i < requests.length; i++) {
      long[] ids =
          Arrays.stream(padded.longs(), i * width, (i + 1) * width).filter(id -> id != 0).toArray();
      long[] mask = new long[ids.length];
      Arrays.fill(mask, 1);
      long[] shape = {1, ids.length};
      requests[i] =
          new Input[] {
            new Input("input_ids", shape, null, ids), new Input("attention_mask", shape, null, mask)
          };
    }
  }

  /** Runs every request once, and returns the time in all, each latency, and each output. */
  String serve(Worker.Runner model, ExecutorService pool, int callers) throws Exception {
    double[] latencies = new double[requests.length];
    float[][] outputs = new float[requests.length][];
    AtomicInteger next = new AtomicInteger();
    Callable<Void> caller =
        () -> {
          for (int i = next.getAndIncrement(); i < requests.length; i = next.getAndIncrement()) {
            long sent = System.nanoTime();
            outputs[i] = model.run(requests[i]);
            latencies[i] = (System.nanoTime() - sent) / 1e9;
          }
          return null;
        };
    long start = System.nanoTime();
    for (Future<Void> done : pool.invokeAll(Collections.nCopies(callers, caller))) {
      done.get();
    }
    double elapsed = (System.nanoTime() - start) / 1e9;

    StringJoiner answer = new StringJoiner(" ").add(Double.toString(elapsed));
    for (double latency : latencies) {
      answer.add(Double.toString(latency));
    }
    for (float[] output : outputs) {
      answer.add(Worker.text(output));
    }
    return answer.toString();
  }
}

package dev.torchlink.spark;

import dev.torchlink.Module;
import dev.torchlink.Options;
import dev.torchlink.Scope;
import dev.torchlink.Signature;
import dev.torchlink.Tensor;
import dev.torchlink.TorchException;
import java.io.Serializable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.slf4j.LoggerFactory;

/** A model's bytes, and their way to the executors. The copies of a transformer share one. */
final class ModelFile implements Serializable {
  private static final long serialVersionUID = 1;

  /**
   * An executor's models. Each lives as long as Spark keeps the broadcast array that it is from.
   */
  private static final Map<byte[], Map<Options, Module>> LOADED = new WeakHashMap<>();

  final byte[] bytes;
  private transient Signature signature;
  private transient List<TensorType> batchable;
  private transient SparkContext context;
  private transient Broadcast<byte[]> broadcast;

  ModelFile(byte[] bytes) {
    this.bytes = bytes;
  }

  static synchronized Module onExecutor(Broadcast<byte[]> broadcast, int threads) {
    Options options = new Options().threads(threads);
    byte[] bytes = broadcast.value();
    Map<Options, Module> modules = LOADED.computeIfAbsent(bytes, unused -> new HashMap<>());
    if (!modules.containsKey(options)) {
      modules.put(options, Module.load(bytes, options));
      LoggerFactory.getLogger(ModelFile.class)
          .info("Loaded a model of {} bytes with {}", bytes.length, options);
    }
    return modules.get(options);
  }

  synchronized Broadcast<byte[]> broadcast(SparkContext current) {
    if (context != current) {
      broadcast = JavaSparkContext.fromSparkContext(current).broadcast(bytes);
      context = current;
    }
    return broadcast;
  }

  synchronized Signature signature() {
    if (signature == null) {
      try (Module module = Module.load(bytes, new Options().optimize(false))) {
        signature = module.signature();
      }
    }
    return signature;
  }

  /**
   * Refuses a model whose results would depend on which rows share a batch. With maxBatch set, the
   * library tries that at load, or else at the first call.
   */
  @SuppressWarnings("try")
  synchronized void checkBatching(List<InputColumn> inputs) {
    List<TensorType> types = inputs.stream().map(input -> input.type).toList();
    if (types.equals(batchable)) {
      return;
    }
    try (Module module = Module.load(bytes, new Options().maxBatch(2));
        Scope scope = Scope.open()) {
      Map<String, Tensor> row = new HashMap<>();
      for (InputColumn input : inputs) {
        long[] shape = Arrays.stream(input.type.shape()).map(n -> n < 0 ? 32 : n).toArray();
        shape[0] = 1;
        row.put(input.input, Tensor.ones(shape, input.type.dtype()));
      }
      module.callNamed(row);
    } catch (IllegalArgumentException | TorchException e) {
      // Any other failure says only that the model does not take the made-up row.
      if (e.getMessage().contains("cannot be batched")) {
        throw new IllegalArgumentException(
            e.getMessage().replace("load it without the option max_batch", "use setBatchSize(1)"));
      }
    }
    batchable = types;
  }
}

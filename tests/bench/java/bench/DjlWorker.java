package bench;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.ParameterStore;
import java.nio.file.Path;

final class DjlWorker extends Worker {
  // One for each caller, so that callers do not queue for a manager's lock.
  private final ThreadLocal<NDManager> managers =
      ThreadLocal.withInitial(NDManager::newBaseManager);
  private Model model;

  public static void main(String[] args) {
    // By default DJL contacts a cloud metadata address and downloads libraries.
    for (String variable : new String[] {"OPT_OUT_TRACKING", "DJL_OFFLINE"}) {
      if (!"true".equals(System.getenv(variable))) {
        throw new IllegalStateException("DJL may start only with " + variable + "=true");
      }
    }
    if (THREADS > 0) {
      System.setProperty("ai.djl.pytorch.num_threads", Integer.toString(THREADS));
    }
    System.setProperty("ai.djl.pytorch.num_interop_threads", "1");
    new DjlWorker().serve();
  }

  @Override
  Runner load(Path file, int maxBatch, Input[] example) throws Exception {
    if (model != null) {
      model.close();
    }
    model = Model.newInstance("model", "PyTorch");
    model.load(file.toAbsolutePath().getParent(), file.getFileName().toString());
    ParameterStore parameters = new ParameterStore(model.getNDManager(), false);
    // Calling the block spares DJL the cost of a Predictor and its translator.
    return inputs -> {
      try (NDList tensors = new NDList(inputs.length)) {
        for (Input input : inputs) {
          tensors.add(tensorOf(input));
        }
        try (NDList outputs = model.getBlock().forward(parameters, tensors, false)) {
          return outputs.head().toFloatArray();
        }
      }
    };
  }

  @Override
  Task roundTrip(float[] data, long[] shape) {
    NDManager manager = managers.get();
    return () -> {
      try (NDArray tensor = manager.create(data, new Shape(shape))) {
        return tensor.toFloatArray();
      }
    };
  }

  private NDArray tensorOf(Input input) {
    Shape shape = new Shape(input.shape());
    return input.floats() != null
        ? managers.get().create(input.floats(), shape)
        : managers.get().create(input.longs(), shape);
  }
}

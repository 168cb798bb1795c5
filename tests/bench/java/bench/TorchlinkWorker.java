package bench;

import dev.torchlink.Module;
import dev.torchlink.Options;
import dev.torchlink.Precision;
import dev.torchlink.Tensor;
import java.nio.file.Path;
import java.util.Locale;

final class TorchlinkWorker extends Worker {
  private Module model;
  private MemoryTasks memoryTasks;

  public static void main(String[] args) {
    new TorchlinkWorker().serve();
  }

  @Override
  void unload() {
    if (model != null) {
      model.close();
    }
  }

  @Override
  Runner load(Path file, int maxBatch, Input[] example) throws Exception {
    String precision = System.getProperty("bench.precision", "float32").toUpperCase(Locale.ROOT);
    Options options = new Options().maxBatch(maxBatch).precision(Precision.valueOf(precision));
    for (Input input : example) {
      // Integers are tokens or their mask.
      if (maxBatch > 1 && input.longs() != null) {
        options = options.pad(input.name(), 0);
      }
    }
    model = Module.load(file, options);
    return inputs -> {
      Tensor[] tensors = new Tensor[inputs.length];
      for (int i = 0; i < inputs.length; i++) {
        Input input = inputs[i];
        tensors[i] =
            input.floats() != null
                ? Tensor.of(input.floats(), input.shape())
                : Tensor.of(input.longs(), input.shape());
      }
      try (Tensor output = model.forward(tensors)) {
        return output.toFloatArray();
      } finally {
        for (Tensor tensor : tensors) {
          tensor.close();
        }
      }
    };
  }

  @Override
  Task roundTrip(float[] data, long[] shape) {
    return () -> {
      try (Tensor tensor = Tensor.of(data, shape)) {
        return tensor.toFloatArray();
      }
    };
  }

  @Override
  Task task(String name) throws Exception {
    if (name.equals("round-trip")) {
      return super.task(name);
    }
    if (memoryTasks == null) {
      memoryTasks = new MemoryTasks();
    }
    return memoryTasks.named(name);
  }
}

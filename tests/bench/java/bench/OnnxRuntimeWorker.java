package bench;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.nio.FloatBuffer;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

final class OnnxRuntimeWorker extends Worker {
  private final OrtEnvironment environment = OrtEnvironment.getEnvironment();
  private OrtSession session;

  public static void main(String[] args) throws OrtException {
    OnnxRuntimeWorker worker = new OnnxRuntimeWorker();
    worker.environment.setTelemetry(false);
    worker.serve();
  }

  @Override
  void unload() throws OrtException {
    if (session != null) {
      session.close();
    }
  }

  @Override
  Runner load(Path file, int maxBatch, Input[] example) throws OrtException {
    try (var options = new OrtSession.SessionOptions()) {
      options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.ALL_OPT);
      options.setIntraOpNumThreads(THREADS);
      session = environment.createSession(file.toString(), options);
    }
    return inputs -> {
      Map<String, OnnxTensor> tensors = new HashMap<>();
      for (Input input : inputs) {
        tensors.put(input.name(), tensorOf(input));
      }
      try (OrtSession.Result result = session.run(tensors)) {
        return ((OnnxTensor) result.get(0)).getFloatBuffer().array();
      } finally {
        for (OnnxTensor tensor : tensors.values()) {
          tensor.close();
        }
      }
    };
  }

  @Override
  Task roundTrip(float[] data, long[] shape) {
    return () -> {
      try (var tensor = OnnxTensor.createTensor(environment, FloatBuffer.wrap(data), shape)) {
        return tensor.getFloatBuffer().array();
      }
    };
  }

  private OnnxTensor tensorOf(Input input) throws OrtException {
    return input.floats() != null
        ? OnnxTensor.createTensor(environment, FloatBuffer.wrap(input.floats()), input.shape())
        : OnnxTensor.createTensor(environment, LongBuffer.wrap(input.longs()), input.shape());
  }
}

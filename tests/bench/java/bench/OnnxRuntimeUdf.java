package bench;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.nio.FloatBuffer;
import java.util.Map;
import org.apache.spark.sql.api.java.UDF1;
import scala.collection.Seq;

/** Scores one row at a time, with one session for each executor and one thread for each task. */
public final class OnnxRuntimeUdf implements UDF1<Seq<Float>, Float> {
  private static final long serialVersionUID = 1;

  private static final class Loaded {
    static final OrtEnvironment ENVIRONMENT = OrtEnvironment.getEnvironment();
    static final OrtSession SESSION;

    static {
      try (var options = new OrtSession.SessionOptions()) {
        ENVIRONMENT.setTelemetry(false);
        options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.ALL_OPT);
        options.setIntraOpNumThreads(1);
        SESSION = ENVIRONMENT.createSession(System.getenv("BENCH_ONNX_MODEL"), options);
      } catch (OrtException e) {
        throw new IllegalStateException(e);
      }
    }
  }

  @Override
  public Float call(Seq<Float> row) throws OrtException {
    float[] numbers = new float[row.length()];
    for (int i = 0; i < numbers.length; i++) {
      numbers[i] = row.apply(i);
    }
    long[] shape = {1, numbers.length};
    try (var input = OnnxTensor.createTensor(Loaded.ENVIRONMENT, FloatBuffer.wrap(numbers), shape);
        var result = Loaded.SESSION.run(Map.of("input", input))) {
      return ((OnnxTensor) result.get(0)).getFloatBuffer().get(0);
    }
  }
}

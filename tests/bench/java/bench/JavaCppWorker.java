package bench;

import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.global.torch;

final class JavaCppWorker extends Worker {
  public static void main(String[] args) {
    new JavaCppWorker().serve();
  }

  @Override
  Task roundTrip(float[] data, long[] shape) {
    // The raw pointer makes fewer native calls than Tensor.create and createBuffer.
    return () -> {
      try (Tensor tensor = torch.empty(shape);
          FloatPointer elements = tensor.data_ptr_float()) {
        elements.put(data);
        float[] copy = new float[data.length];
        elements.get(copy);
        return copy;
      }
    };
  }
}

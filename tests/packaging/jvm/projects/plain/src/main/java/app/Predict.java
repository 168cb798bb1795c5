package app;

import dev.torchlink.Module;
import dev.torchlink.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;

/** Prints what a model makes of 64 ones. */
public final class Predict {
  private Predict() {}

  public static void main(String[] args) throws IOException {
    float[] ones = new float[64];
    Arrays.fill(ones, 1);
    try (Module model = Module.load(Path.of(args[0]));
        Tensor input = Tensor.of(ones, 1, 64);
        Tensor output = model.forward(input)) {
      System.out.println("result " + output.toFloatArray()[0]);
    }
  }
}

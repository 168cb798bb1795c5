import dev.torchlink.Module;
import dev.torchlink.Tensor;
import java.nio.file.Path;

public class QuickStart {
  public static void main(String[] args) throws Exception {
    try (Module model = Module.load(Path.of(args[0]));
        Tensor input = Tensor.of(new float[64], 1, 64);
        Tensor output = model.forward(input)) {
      System.out.println(output.toFloatArray()[0]);
    }
  }
}

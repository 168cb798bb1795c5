import java.nio.file.Files;
import java.nio.file.Path;

/** Predicts twice, and prints each attempt's failure or else the libraries in the process. */
public final class Launcher {
  private Launcher() {}

  public static void main(String[] args) throws Exception {
    String preload = System.getProperty("preload");
    if (preload != null) {
      System.load(preload);
    }
    if (Boolean.getBoolean("interrupt")) {
      Thread.currentThread().interrupt();
      dev.torchlink.Tensor.of(new float[1], 1).close();
      System.out.println("interrupted " + Thread.interrupted());
    }
    for (int attempt = 0; attempt < 2; attempt++) {
      try {
        app.Predict.main(args);
      } catch (UnsatisfiedLinkError e) {
        System.out.println("<failure>" + e.getMessage() + "</failure>");
      }
    }
    System.out.write(Files.readAllBytes(Path.of("/proc/self/maps")));
    System.out.flush();
  }
}

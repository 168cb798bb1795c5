import dev.torchlink.Module;
import dev.torchlink.Scope;
import dev.torchlink.Tensor;
import dev.torchlink.TorchException;
import dev.torchlink.Value;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Locale;
import java.util.NoSuchElementException;
import javax.imageio.IIOException;
import javax.imageio.ImageIO;

/** Prints the five likeliest labels of photographs, with the model from export_resnet18.py. */
public final class Classify {
  // How this model's images were prepared when it was evaluated.
  private static final int SHORT_SIDE = 235;
  private static final int CROP = 224;
  private static final float[] MEAN = {0.485f, 0.456f, 0.406f};
  private static final float[] STD = {0.229f, 0.224f, 0.225f};

  public static void main(String[] args) {
    if (args.length < 2) {
      System.err.println("usage: Classify MODEL IMAGE...");
      System.exit(2);
    }
    try (Module model = Module.load(Path.of(args[0]))) {
      String[] labels =
          new String(model.extraFile("labels.txt"), StandardCharsets.UTF_8).split("\n");
      for (int i = 1; i < args.length; i++) {
        classify(model, labels, args[i]);
      }
    } catch (IOException | TorchException | NoSuchElementException e) {
      System.err.println("error: " + e.getMessage());
      System.exit(1);
    }
  }

  @SuppressWarnings("try") // The scope closes the tensors without being named again.
  private static void classify(Module model, String[] labels, String file) throws IOException {
    try (Scope scope = Scope.open()) {
      Value best = model.forward(prepare(pixels(read(file)))).softmax().topk(5);
      float[] chances = best.get("values").toTensor().toFloatArray();
      long[] classes = best.get("indices").toTensor().toLongArray();
      System.out.println(file);
      for (int i = 0; i < chances.length; i++) {
        System.out.printf(Locale.ROOT, "%6.2f%%  %s%n", 100 * chances[i], labels[(int) classes[i]]);
      }
    }
  }

  /** Scales the shorter side, keeps the central square and normalizes it, as a batch of one. */
  private static Tensor prepare(Tensor pixels) {
    long shorter = Math.min(pixels.shape()[1], pixels.shape()[2]);
    // Scaling the whole of a thin strip could take gigabytes.
    Tensor middle = centre(centre(pixels, 1, 32 * shorter), 2, 32 * shorter);
    long height = middle.shape()[1] * SHORT_SIDE / shorter;
    long width = middle.shape()[2] * SHORT_SIDE / shorter;
    Tensor scaled = middle.resize(height, width, "bicubic").clamp(0, 1);
    Tensor square = centre(centre(scaled, 1, CROP), 2, CROP);
    // Broadcasting turns one grey channel into three.
    return square.sub(Tensor.of(MEAN, 3, 1, 1)).div(Tensor.of(STD, 3, 1, 1)).unsqueeze(0);
  }

  private static Tensor centre(Tensor pixels, int dim, long length) {
    long start = (long) Math.rint(Math.max(0, pixels.shape()[dim] - length) / 2.0);
    return pixels.slice(dim, start, start + length);
  }

  /** Returns values from 0 to 1 as [channels, height, width], with one channel or three. */
  private static Tensor pixels(BufferedImage image) {
    int width = image.getWidth();
    int height = image.getHeight();
    // getRGB would brighten a grey image, which Java takes to be linear.
    if (image.getColorModel().getColorSpace().getType() != ColorSpace.TYPE_GRAY) {
      int[] colours = image.getRGB(0, 0, width, height, null, 0, width);
      image = new BufferedImage(width, height, BufferedImage.TYPE_INT_RGB);
      image.setRGB(0, 0, width, height, colours, 0, width);
    }
    ColorModel format = image.getColorModel();
    float[] samples = image.getRaster().getPixels(0, 0, width, height, (float[]) null);
    return Tensor.of(samples, height, width, -1)
        .permute(2, 0, 1)
        .slice(0, 0, format.getNumColorComponents())
        .div((1 << format.getComponentSize(0)) - 1);
  }

  private static BufferedImage read(String file) throws IOException {
    try (InputStream stream = new FileInputStream(file)) {
      BufferedImage image = ImageIO.read(stream);
      if (image == null) {
        throw new IOException(file + " is not a JPEG, PNG, GIF, BMP or TIFF image");
      }
      return image;
    } catch (IIOException | RuntimeException e) {
      throw new IOException("cannot decode " + file + ": " + e.getMessage(), e);
    }
  }
}

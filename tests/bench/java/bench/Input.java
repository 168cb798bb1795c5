package bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** A model's input as a caller has it: either floats or longs, and the other is null. */
record Input(String name, long[] shape, float[] floats, long[] longs) {
  /** Reads one of the .npy files that models.py wrote, which is named for its input. */
  static Input read(Path file) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
    String header = new String(bytes.array(), 10, bytes.getShort(8), StandardCharsets.US_ASCII);
    bytes.position(10 + header.length());

    String[] sizes = header.substring(header.indexOf('(') + 1, header.indexOf(')')).split(",");
    long[] shape = new long[sizes.length];
    for (int i = 0; i < shape.length; i++) {
      shape[i] = Long.parseLong(sizes[i].trim());
    }
    String name = file.getFileName().toString().replace(".npy", "");
    if (header.contains("<f4")) {
      float[] floats = new float[bytes.remaining() / Float.BYTES];
      bytes.asFloatBuffer().get(floats);
      return new Input(name, shape, floats, null);
    }
    long[] longs = new long[bytes.remaining() / Long.BYTES];
    bytes.asLongBuffer().get(longs);
    return new Input(name, shape, null, longs);
  }
}

package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.torchlink.DType;
import dev.torchlink.Tensor;
import dev.torchlink.TensorFiles;
import dev.torchlink.Value;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InvalidObjectException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Serialization and tensor files. */
class RoundTripTest extends Fixture {
  @TempDir Path folder;

  /** Random bits under random shapes and strides, against a gather written here. */
  @ParameterizedTest
  @EnumSource(DType.class)
  void everyLayoutComesBackBitForBit(DType dtype) throws Exception {
    Random random = new Random(dtype.ordinal());
    for (int round = 0; round < 60; round++) {
      int rank = random.nextInt(5);
      long[] shape = random.longs(rank, round % 6 == 0 ? 0 : 1, 5).toArray();
      long[] strides = random.longs(rank, 0, 12).toArray();
      byte[] memory = new byte[dtype.itemSize() * (1 + rank * 3 * 11)];
      random.nextBytes(memory);
      for (int i = 0; dtype == DType.BOOL && i < memory.length; i++) {
        memory[i] &= 1;
      }
      ByteBuffer buffer = ByteBuffer.allocateDirect(memory.length + 32).alignedSlice(16);
      buffer.order(ByteOrder.nativeOrder()).put(memory).flip();
      byte[] expected = gather(memory, dtype.itemSize(), shape, strides);

      Tensor view = Tensor.wrapStrided(buffer, dtype, shape, strides);
      ByteBuffer bigEndian = ByteBuffer.allocate(expected.length);
      view.copyTo(bigEndian, dtype);
      for (Tensor copy :
          List.of(
              view,
              Tensor.of(expected, dtype, shape),
              Tensor.of(bigEndian, dtype, shape),
              Tensor.fromByteArray(view.toByteArray()),
              Value.fromByteArray(Value.of(view).toByteArray()).toTensor(),
              (Tensor) deserialize(serialize(view)))) {
        String where = Arrays.toString(shape) + " by " + Arrays.toString(strides);
        assertEquals(dtype, copy.dtype(), where);
        assertArrayEquals(shape, copy.shape(), where);
        byte[] read = new byte[expected.length];
        copy.copyTo(read, dtype);
        assertArrayEquals(expected, read, where);
      }
      assertEquals(ByteBuffer.wrap(expected), view.contiguous().asByteBuffer());
    }
  }

  private static byte[] gather(byte[] memory, int width, long[] shape, long[] strides) {
    int count = (int) Arrays.stream(shape).reduce(1, (a, b) -> a * b);
    byte[] gathered = new byte[count * width];
    for (int i = 0; i < count; i++) {
      long offset = 0;
      long rest = i;
      for (int dim = shape.length - 1; dim >= 0; dim--) {
        offset += rest % shape[dim] * strides[dim];
        rest /= shape[dim];
      }
      System.arraycopy(memory, (int) offset * width, gathered, i * width, width);
    }
    return gathered;
  }

  @Test
  void theBytesAreExecuTorchs() {
    HexFormat hex = HexFormat.of();
    assertEquals("00", hex.formatHex(Value.of(null).toByteArray()));
    assertEquals("02000000026869", hex.formatHex(Value.of("hi").toByteArray()));
    Tensor tensor = Tensor.of(new float[] {1, -2}, 1, 2);
    assertEquals("060200000001000000023f800000c0000000", hex.formatHex(tensor.toByteArray()));
  }

  @Test
  void everyTruncationIsRefused() {
    byte[] bytes = Value.tuple("text", Map.of(1, Tensor.ones(2)), List.of(1.5)).toByteArray();
    for (int length = 0; length < bytes.length; length++) {
      byte[] part = Arrays.copyOf(bytes, length);
      refused(IllegalArgumentException.class, () -> Value.fromByteArray(part));
    }
    byte[] oversized = HexFormat.of().parseHex("06027fffffff7fffffff");
    refused(IllegalArgumentException.class, () -> Tensor.fromByteArray(oversized));
  }

  @Test
  void aSerializedValueIsANewOneAndDamageIsRefused() throws Exception {
    Value value = Value.tuple("a", Map.of("b", 2));
    byte[] bytes = serialize(value);
    byte[] own = value.toByteArray();
    value.close();
    assertEquals(List.of("a", Map.of("b", 2L)), ((Value) deserialize(bytes)).toObject());
    bytes[bytes.length - own.length] = 99;
    refused(InvalidObjectException.class, () -> deserialize(bytes), "99");
  }

  @Test
  void filesKeepTensorsMetadataAndEmojiInTheirNames() throws IOException {
    Tensor tensor = Tensor.arange(0, 6).reshape(2, 3).transpose(0, 1);
    Path npy = folder.resolve("é 🙂.npy");
    TensorFiles.saveNpy(npy, tensor);
    assertTrue(Files.exists(npy));
    Matching.assertMatches(tensor, TensorFiles.loadNpy(npy), 0, "npy");

    Path file = folder.resolve("🙂.safetensors");
    TensorFiles.saveSafetensors(file, Map.of("🙂", tensor), Map.of("by", "é"));
    Matching.assertMatches(tensor, TensorFiles.loadSafetensors(file).get("🙂").toTensor(), 0, "");
    assertEquals(Map.of("by", "é"), TensorFiles.loadSafetensorsMetadata(file));
  }

  @Test
  void badFilesAreIoErrorsAndAFailedSaveLeavesTheOldFile() throws IOException {
    refused(NoSuchFileException.class, () -> TensorFiles.loadNpy(folder.resolve("🙂")), "🙂");
    Path file = Files.writeString(folder.resolve("old"), "not a tensor file");
    refused(IOException.class, () -> TensorFiles.loadNpy(file), "old");
    refused(IOException.class, () -> TensorFiles.loadSafetensors(file), "old");
    refused(
        IllegalArgumentException.class, () -> TensorFiles.saveSafetensors(file, Map.of("a", 1)));
    assertEquals("not a tensor file", Files.readString(file));
  }

  static byte[] serialize(Object object) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(object);
    }
    return bytes.toByteArray();
  }

  static Object deserialize(byte[] bytes) throws IOException, ClassNotFoundException {
    return new ObjectInputStream(new ByteArrayInputStream(bytes)).readObject();
  }
}

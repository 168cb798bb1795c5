package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.torchlink.DType;
import dev.torchlink.MemoryFormat;
import dev.torchlink.Tensor;
import dev.torchlink.Torchlink;
import java.io.IOException;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.ShortBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** wrap and asByteBuffer. */
class SharingTest extends Fixture {
  @Test
  void wrapSharesFromPositionToLimitAndLeavesThem() {
    FloatBuffer buffer = direct(1, 2, 3, 4).asFloatBuffer().position(1).limit(3);
    Tensor tensor = Tensor.wrap(buffer, 2);
    buffer.put(2, 9);
    assertArrayEquals(new float[] {2, 9}, tensor.toFloatArray());
    tensor.copyFrom(5);
    assertEquals(FloatBuffer.wrap(new float[] {5, 5}), buffer);
    assertEquals(FloatBuffer.wrap(new float[] {1, 5, 5, 4}), buffer.clear());
  }

  @Test
  void wrapTakesDtypesFormatsAndStrides() {
    ByteBuffer bytes = direct(0, 10, 1, 11);
    assertEquals(DType.INT8, Tensor.wrap(bytes, -1).dtype());
    Tensor image = Tensor.wrap(bytes, DType.FLOAT32, MemoryFormat.CHANNELS_LAST, 1, 2, 1, 2);
    assertArrayEquals(new float[] {0, 1, 10, 11}, image.toFloatArray());
    Tensor stepped = Tensor.wrapStrided(bytes, DType.FLOAT32, new long[] {2}, new long[] {3});
    assertArrayEquals(new float[] {0, 11}, stepped.toFloatArray());
    ShortBuffer halves = direct(0).asShortBuffer().put(0, (short) 0x3e00);
    assertArrayEquals(new float[] {1.5f, 0}, Tensor.wrap(halves, DType.FLOAT16, 2).toFloatArray());
    assertEquals(0, Tensor.wrap(direct(), DType.FLOAT32, 0, 2).numel());
  }

  @Test
  void wrapRefusesTheOtherByteOrderForWideElements() {
    ByteBuffer bytes = ByteBuffer.allocateDirect(8);
    String fix = "order(ByteOrder.nativeOrder())";
    refused(IllegalArgumentException.class, () -> Tensor.wrap(bytes, DType.FLOAT32, 2), fix);
    refused(IllegalArgumentException.class, () -> Tensor.wrap(bytes.asLongBuffer(), 1), fix);
    assertEquals(8, Tensor.wrap(bytes, DType.UINT8, 8).numel());
  }

  @Test
  void wrapRefusesWhatItWouldMisread() {
    Class<IllegalArgumentException> type = IllegalArgumentException.class;
    refused(type, () -> Tensor.wrap(FloatBuffer.allocate(2), 2), "direct", "Tensor.of");
    ByteBuffer misaligned = direct(1, 2).position(1).limit(5);
    refused(type, () -> Tensor.wrap(misaligned, DType.FLOAT32, 1), "align", "Tensor.of");
    refused(type, () -> Tensor.wrap(direct(1).asFloatBuffer(), DType.INT32, 1), "FLOAT32", "INT32");
    refused(type, () -> Tensor.wrap(direct(1, 2), DType.FLOAT32, 3), "[3]");
    long[] two = {2};
    refused(type, () -> Tensor.wrapStrided(direct(1, 2), DType.FLOAT32, two, two));
  }

  @Test
  void aReadOnlyMappedFileStaysReadOnlyThroughEveryView(
      @TempDir(cleanup = CleanupMode.ON_SUCCESS) Path folder) throws Exception {
    Path file = Files.write(folder.resolve("data"), new byte[] {1, 2, 3, 4});
    WeakReference<ByteBuffer> mapping = readMapped(file);
    collectUntil("the file is unmapped", () -> mapping.refersTo(null));
  }

  private static WeakReference<ByteBuffer> readMapped(Path file) throws IOException {
    ByteBuffer mapped;
    try (FileChannel channel = FileChannel.open(file)) {
      mapped = channel.map(FileChannel.MapMode.READ_ONLY, 0, 4);
    }
    try (Tensor tensor = Tensor.wrap(mapped, DType.UINT8, 2, 2);
        Tensor row = tensor.select(0, 1)) {
      assertArrayEquals(new int[] {3, 4}, row.toIntArray());
      assertTrue(row.isReadOnly());
      assertTrue(row.asByteBuffer().isReadOnly());
      assertEquals(ByteOrder.nativeOrder(), row.asByteBuffer().order());
      refused(IllegalArgumentException.class, () -> row.copyFrom(0), "read-only");
      assertFalse(row.copy().isReadOnly());
    }
    return new WeakReference<>(mapped);
  }

  @Test
  void aViewAloneKeepsAWrappedBufferAndThenLetsItGo() throws InterruptedException {
    ByteBuffer buffer = direct(1, 2, 3);
    WeakReference<ByteBuffer> weak = new WeakReference<>(buffer);
    Tensor tensor = Tensor.wrap(buffer, DType.FLOAT32, 3);
    Tensor view = tensor.slice(0, 1, 3);
    tensor.close();
    buffer = null;
    System.gc();
    assertFalse(weak.refersTo(null));
    assertArrayEquals(new float[] {2, 3}, view.toFloatArray());
    view.close();
    collectUntil("the buffer is collected", () -> weak.refersTo(null));
  }

  @Test
  void asByteBufferSharesBothWays() {
    Tensor tensor = Tensor.of(new float[] {1, 2, 3}, 3);
    ByteBuffer bytes = tensor.slice(0, 1, 3).asByteBuffer();
    assertEquals(direct(2, 3), bytes);
    bytes.putFloat(4, 9);
    assertArrayEquals(new float[] {1, 2, 9}, tensor.toFloatArray());
    assertEquals(0, Tensor.zeros(0, 2).asByteBuffer().capacity());
    Tensor transposed = Tensor.zeros(2, 3).transpose(0, 1);
    refused(IllegalArgumentException.class, transposed::asByteBuffer, "contiguous()");
  }

  @Test
  void aSliceOfAViewOfTheBufferKeepsTheMemoryAndThenLetsItGo() throws InterruptedException {
    // So large that freeing it unmaps it, and a late read would crash.
    int count = 16 << 20;
    long size = (long) Float.BYTES * count;
    FloatBuffer last;
    try (Tensor tensor = Tensor.full(new long[] {count}, 7)) {
      last = tensor.asByteBuffer().asFloatBuffer().asReadOnlyBuffer().slice(count - 1, 1);
    }
    for (int i = 0; i < 3; i++) {
      System.gc();
      Thread.sleep(25);
    }
    assertTrue(Torchlink.liveBytes() >= size);
    assertEquals(7, last.get(0));
    Reference.reachabilityFence(last);
    last = null;
    collectUntil("the memory is freed", () -> Torchlink.liveBytes() < size);
  }
}

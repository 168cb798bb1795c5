package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.torchlink.DType;
import dev.torchlink.MemoryFormat;
import dev.torchlink.Tensor;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Copies between tensors and Java's arrays and buffers. */
class ElementsTest extends Fixture {
  private static final Map<DType, Function<ByteBuffer, Buffer>> VIEWS =
      Map.of(
          DType.INT8, bytes -> bytes,
          DType.INT16, ByteBuffer::asShortBuffer,
          DType.INT32, ByteBuffer::asIntBuffer,
          DType.INT64, ByteBuffer::asLongBuffer,
          DType.FLOAT32, ByteBuffer::asFloatBuffer,
          DType.FLOAT64, ByteBuffer::asDoubleBuffer);

  @Test
  void eachArrayHasItsDtypeAndComesBackExactly() {
    boolean[] flags = {true, false};
    byte[] bytes = {Byte.MIN_VALUE, 1};
    short[] shorts = {Short.MIN_VALUE, 1};
    int[] ints = {Integer.MIN_VALUE, 1};
    long[] longs = {Long.MIN_VALUE, Long.MAX_VALUE};
    float[] floats = {Float.NaN, -0f};
    double[] doubles = {Double.MIN_VALUE, Double.NEGATIVE_INFINITY};
    assertArrayEquals(flags, having(DType.BOOL, Tensor.of(flags, 2)).toBooleanArray());
    assertArrayEquals(shorts, having(DType.INT16, Tensor.of(shorts, 2)).toShortArray());
    assertArrayEquals(ints, having(DType.INT32, Tensor.of(ints, 2)).toIntArray());
    assertArrayEquals(longs, having(DType.INT64, Tensor.of(longs, 2)).toLongArray());
    assertArrayEquals(floats, having(DType.FLOAT32, Tensor.of(floats, 2)).toFloatArray());
    assertArrayEquals(doubles, having(DType.FLOAT64, Tensor.of(doubles, 2)).toDoubleArray());
    byte[] read = new byte[2];
    having(DType.INT8, Tensor.of(bytes, 2)).copyTo(read);
    assertArrayEquals(bytes, read);
  }

  private static Tensor having(DType dtype, Tensor tensor) {
    assertEquals(dtype, tensor.dtype());
    return tensor;
  }

  /** Small arrays and large ones cross in different ways. */
  @ParameterizedTest
  @ValueSource(ints = {255, 256, 257, 100_000})
  void partsOfArraysOfAnySizeCrossExactly(int count) {
    int[] numbers = IntStream.range(0, count + 2).toArray();
    Tensor tensor = Tensor.of(IntBuffer.wrap(numbers, 1, count), count);
    assertArrayEquals(Arrays.copyOfRange(numbers, 1, count + 1), tensor.toIntArray());
    int[] read = new int[count + 2];
    read[count + 1] = count + 1;
    tensor.copyTo(IntBuffer.wrap(read).position(1));
    assertArrayEquals(numbers, read);
    refused(IllegalArgumentException.class, () -> tensor.copyTo(new int[count - 1]), "room");
  }

  @Test
  void ofCopies() {
    float[] data = {1, 2};
    Tensor tensor = Tensor.of(data, 2);
    data[0] = 9;
    assertArrayEquals(new float[] {1, 2}, tensor.toFloatArray());
  }

  @Test
  void bytesTakeTheDtypeThatIsGiven() {
    Tensor pixels = Tensor.of(new byte[] {-1, 2}, DType.UINT8, 2);
    assertArrayEquals(new int[] {255, 2}, pixels.toIntArray());
    byte[] read = new byte[2];
    pixels.copyTo(read, DType.UINT8);
    assertArrayEquals(new byte[] {-1, 2}, read);
    refused(IllegalArgumentException.class, () -> pixels.copyTo(read), "uint8", "tensor.dtype()");

    ByteBuffer half = ByteBuffer.allocate(2).putShort(0, (short) 0x3e00);
    assertArrayEquals(new float[] {1.5f}, Tensor.of(half, DType.FLOAT16, 1).toFloatArray());
    ByteBuffer complex = ByteBuffer.allocate(8).putFloat(1).putFloat(-2).flip();
    assertArrayEquals(new float[] {1, -2}, Tensor.of(complex, DType.COMPLEX64).toFloatArray());
  }

  /** Heap and direct, in each order, the heap ones at an odd offset in their array. */
  private static List<ByteBuffer> blankBuffers(int size) {
    List<ByteBuffer> buffers = new ArrayList<>();
    for (ByteOrder order : List.of(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)) {
      buffers.add(ByteBuffer.allocate(size + 3).slice(3, size).order(order));
      buffers.add(ByteBuffer.allocateDirect(size + 3).slice(3, size).order(order));
    }
    return buffers;
  }

  private static ByteBuffer put(ByteBuffer bytes, DType dtype, int... numbers) {
    for (int number : numbers) {
      switch (dtype) {
        case INT8 -> bytes.put((byte) number);
        case INT16 -> bytes.putShort((short) number);
        case INT32 -> bytes.putInt(number);
        case INT64 -> bytes.putLong(number);
        case FLOAT32 -> bytes.putFloat(number);
        default -> bytes.putDouble(number);
      }
    }
    return bytes.rewind();
  }

  @Test
  void ofReadsEveryKindOfBufferFromPositionToLimit() {
    VIEWS.forEach(
        (dtype, view) -> {
          for (ByteBuffer bytes : blankBuffers(4 * dtype.itemSize())) {
            put(bytes, dtype, 1, 2, -3, 4);
            for (ByteBuffer source :
                List.of(bytes.asReadOnlyBuffer().order(bytes.order()), bytes)) {
              Buffer buffer = view.apply(source).position(1).limit(3);
              Tensor tensor = having(dtype, Tensor.of(buffer, -1));
              assertArrayEquals(new long[] {2, -3}, tensor.to(DType.INT64).toLongArray());
              assertEquals(List.of(1, 3), List.of(buffer.position(), buffer.limit()));
            }
          }
        });
    FloatBuffer sliced = FloatBuffer.wrap(new float[] {1, 2, 3, 4}).slice(1, 3).position(1);
    assertArrayEquals(new float[] {3, 4}, Tensor.of(sliced, 2).toFloatArray());
    refused(IllegalArgumentException.class, () -> Tensor.of(CharBuffer.allocate(1), 1), "Char");
  }

  @Test
  void copyToFillsEveryKindOfBufferFromItsPosition() {
    VIEWS.forEach(
        (dtype, view) -> {
          Tensor tensor = Tensor.of(new int[] {2, -3}, 2).to(dtype);
          for (ByteBuffer bytes : blankBuffers(4 * dtype.itemSize())) {
            Buffer buffer = view.apply(put(bytes, dtype, 7, 7, 7, 7)).position(1);
            tensor.copyTo(buffer);
            assertEquals(1, buffer.position());
            ByteBuffer expected = ByteBuffer.allocate(bytes.capacity()).order(bytes.order());
            assertEquals(put(expected, dtype, 7, 2, -3, 7), bytes.rewind());
          }
        });
  }

  @Test
  void copyToRefusesWhatIsReadOnlyOrTooShort() {
    Tensor tensor = Tensor.ones(3);
    FloatBuffer readOnly = direct(0, 0, 0).asFloatBuffer().asReadOnlyBuffer();
    refused(ReadOnlyBufferException.class, () -> tensor.copyTo(readOnly));
    refused(IllegalArgumentException.class, () -> tensor.copyTo(new float[2]), "3", "2");
    FloatBuffer limited = FloatBuffer.allocate(3).limit(2);
    refused(IllegalArgumentException.class, () -> tensor.copyTo(limited), "3", "2");
    assertArrayEquals(new float[3], limited.array());
  }

  @Test
  void viewsReadInLogicalOrder() {
    Tensor matrix = Tensor.arange(0, 6).reshape(2, 3);
    assertArrayEquals(new long[] {0, 3, 1, 4, 2, 5}, matrix.transpose(0, 1).toLongArray());
    assertArrayEquals(new long[] {0, 2, 3, 5}, matrix.slice(1, 0, 3, 2).toLongArray());
    assertArrayEquals(new long[] {1, 4, 1, 4}, matrix.select(1, 1).expand(2, 2).toLongArray());
  }

  @Test
  void largeViewsAndConversionsReadInLogicalOrder() {
    int side = 600;
    Tensor transposed =
        Tensor.arange(0, side * side, 1, DType.FLOAT32).reshape(side, side).transpose(0, 1);
    double[] expected =
        IntStream.range(0, side * side).mapToDouble(i -> i % side * side + i / side).toArray();
    assertArrayEquals(expected, transposed.toDoubleArray());
    double[] pairs = transposed.to(DType.COMPLEX64).toDoubleArray();
    assertArrayEquals(
        expected, IntStream.range(0, side * side).mapToDouble(i -> pairs[2 * i]).toArray());
  }

  @Test
  void channelsLastDataKeepsItsFormatAndReadsInLogicalOrder() {
    Tensor image = Tensor.of(new int[] {0, 10, 1, 11}, MemoryFormat.CHANNELS_LAST, 1, 2, 1, 2);
    assertEquals(MemoryFormat.CHANNELS_LAST, image.memoryFormat());
    assertEquals(List.of(1L, 2L), List.of(image.strides()[1], image.strides()[3]));
    assertArrayEquals(new int[] {0, 1, 10, 11}, image.toIntArray());
    assertEquals(10, image.asByteBuffer().asIntBuffer().get(1));
    long[] shape = {1, 2, 2, 2, 2};
    Tensor volume = Tensor.zeros(shape, DType.BFLOAT16, MemoryFormat.CHANNELS_LAST_3D);
    assertEquals(MemoryFormat.CHANNELS_LAST_3D, volume.memoryFormat());
  }

  @Test
  void readingWidensButNeverLoses() {
    for (DType dtype :
        List.of(DType.FLOAT16, DType.BFLOAT16, DType.FLOAT8_E4M3FN, DType.FLOAT8_E5M2)) {
      float[] exact = {1.5f, -2};
      assertArrayEquals(exact, Tensor.of(exact, 2).to(dtype).toFloatArray());
    }
    refused(IllegalArgumentException.class, Tensor.ones(1)::toLongArray, "float32", "int64");
    refused(IllegalArgumentException.class, Tensor.arange(0, 1)::toIntArray, "int64", "int32");
  }

  @Test
  void shapesAreChecked() {
    refused(IllegalArgumentException.class, () -> Tensor.of(new float[5], 2, 3), "[2, 3]", "5");
    refused(IllegalArgumentException.class, () -> Tensor.zeros(2, -3), "-3");
    refused(OutOfMemoryError.class, () -> Tensor.zeros(1L << 58));
    assertArrayEquals(new long[] {2, 3}, Tensor.of(new float[6], 2, -1).shape());
    assertArrayEquals(new long[0], Tensor.of(new float[] {7}).shape());
    assertArrayEquals(new float[0], Tensor.of(new float[0], 0, 3).toFloatArray());
  }

  @Test
  void anUndefinedTensorIsAStateOfItsOwn() {
    Tensor undefined = Tensor.undefined();
    assertFalse(undefined.isDefined());
    assertTrue(undefined.toString().contains("undefined"));
    assertFalse(Tensor.fromByteArray(undefined.toByteArray()).isDefined());
    refused(IllegalStateException.class, undefined::shape, "undefined");
    refused(IllegalStateException.class, undefined::toFloatArray, "undefined");
    refused(IllegalStateException.class, undefined::asByteBuffer, "undefined");
  }

  @Test
  void whatNoArrayCanHoldIsRefused() {
    Tensor huge = Tensor.ones(1).expand((1L << 31) + 8);
    assertEquals((1L << 31) + 8, huge.numel());
    refused(IllegalArgumentException.class, huge::toFloatArray, "2147483656", "slice");
    refused(IllegalArgumentException.class, huge::toByteArray, "slice");
    assertArrayEquals(new float[] {1, 1}, huge.slice(0, (1L << 31) + 6, 1L << 32).toFloatArray());
  }
}

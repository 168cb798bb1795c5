package bench;

import dev.torchlink.Tensor;
import dev.torchlink.Value;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import sun.misc.Unsafe;

/** Sharing, copying and serializing tensors, and the plain copies that they are held against. */
final class MemoryTasks {
  private static final int SMALL = 64;
  private static final int LARGE = 16 << 20;
  private static final int LARGE_BYTES = LARGE * Float.BYTES;

  private final float[] array = new float[LARGE];
  private final ByteBuffer bytes = direct(LARGE);
  private final FloatBuffer floats = bytes.asFloatBuffer();
  private final FloatBuffer fewFloats = direct(SMALL).asFloatBuffer();
  private final Tensor small = Tensor.of(new float[SMALL], SMALL);
  private final Tensor large;
  private final byte[] tensorBytes;
  private final Value value;
  private final Unsafe unsafe;

  MemoryTasks() throws ReflectiveOperationException {
    // Pages that were never written all map to one page of zeros, which is always in the cache.
    Arrays.fill(array, 1);
    floats.put(0, array);
    large = Tensor.of(array, LARGE);
    tensorBytes = large.toByteArray();
    value = Value.of(large);

    Field instance = Unsafe.class.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    unsafe = (Unsafe) instance.get(null);
  }

  Task named(String name) {
    return switch (name) {
      case "wrap-small" -> () -> close(Tensor.wrap(fewFloats, SMALL));
      case "wrap-large" -> () -> close(Tensor.wrap(floats, LARGE));
      case "buffer-small" -> small::asByteBuffer;
      case "buffer-large" -> large::asByteBuffer;
      case "reshape-small" -> () -> close(small.reshape(8, -1));
      case "reshape-large" -> () -> close(large.reshape(8, -1));
      case "of" -> () -> close(Tensor.of(array, LARGE));
      case "to-array" -> large::toFloatArray;
      case "copy-to" ->
          () -> {
            large.copyTo(array);
            return array;
          };
      case "tensor-to-bytes" -> large::toByteArray;
      case "tensor-from-bytes" -> () -> close(Tensor.fromByteArray(tensorBytes));
      case "value-to-bytes" -> value::toByteArray;
      case "value-from-bytes" -> {
        byte[] valueBytes = value.toByteArray();
        yield () -> close(Value.fromByteArray(valueBytes));
      }
      case "plain-new-native" -> this::copyToNewNativeMemory;
      case "plain-new-floats" -> () -> floats.get(0, new float[LARGE]);
      case "plain-new-bytes" -> () -> bytes.get(0, new byte[LARGE_BYTES]);
      case "plain-old-floats" -> () -> floats.get(0, array);
      default -> throw new IllegalArgumentException("no task is called " + name);
    };
  }

  /** A direct buffer would not do: it is zeroed first, and freed only by the collector. */
  private Object copyToNewNativeMemory() {
    long address = unsafe.allocateMemory(LARGE_BYTES);
    unsafe.copyMemory(array, Unsafe.ARRAY_FLOAT_BASE_OFFSET, null, address, LARGE_BYTES);
    unsafe.freeMemory(address);
    return array;
  }

  private static Object close(AutoCloseable result) throws Exception {
    result.close();
    return result;
  }

  private static ByteBuffer direct(int floats) {
    return ByteBuffer.allocateDirect(floats * Float.BYTES).order(ByteOrder.nativeOrder());
  }
}

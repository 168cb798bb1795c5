package dev.torchlink;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.ShortBuffer;

/**
 * Where some elements are, in an array or a buffer. Native code reads the components by name.
 *
 * @param base a primitive array, a direct buffer, or a heap buffer that hides its array
 * @param offset in bytes
 * @param size in bytes
 * @param swapped whether the byte order is the opposite of this machine's
 */
record Region(Object base, long offset, long size, DType dtype, boolean swapped, boolean readOnly) {
  private Region(Object array, long size, DType dtype) {
    this(array, 0, size, dtype, false, false);
  }

  static Region of(boolean[] array) {
    return new Region(array, array.length, DType.BOOL);
  }

  static Region of(byte[] array) {
    return new Region(array, array.length, DType.INT8);
  }

  static Region of(short[] array) {
    return new Region(array, (long) Short.BYTES * array.length, DType.INT16);
  }

  static Region of(int[] array) {
    return new Region(array, (long) Integer.BYTES * array.length, DType.INT32);
  }

  static Region of(long[] array) {
    return new Region(array, (long) Long.BYTES * array.length, DType.INT64);
  }

  static Region of(float[] array) {
    return new Region(array, (long) Float.BYTES * array.length, DType.FLOAT32);
  }

  static Region of(double[] array) {
    return new Region(array, (long) Double.BYTES * array.length, DType.FLOAT64);
  }

  static Region of(Buffer buffer) {
    if (buffer instanceof ByteBuffer bytes) {
      return of(buffer, Byte.BYTES, DType.INT8, bytes.order());
    } else if (buffer instanceof FloatBuffer floats) {
      return of(buffer, Float.BYTES, DType.FLOAT32, floats.order());
    } else if (buffer instanceof LongBuffer longs) {
      return of(buffer, Long.BYTES, DType.INT64, longs.order());
    } else if (buffer instanceof IntBuffer ints) {
      return of(buffer, Integer.BYTES, DType.INT32, ints.order());
    } else if (buffer instanceof DoubleBuffer doubles) {
      return of(buffer, Double.BYTES, DType.FLOAT64, doubles.order());
    } else if (buffer instanceof ShortBuffer shorts) {
      return of(buffer, Short.BYTES, DType.INT16, shorts.order());
    }
    throw new IllegalArgumentException("expected a buffer of numbers, got a CharBuffer");
  }

  private static Region of(Buffer buffer, long width, DType dtype, ByteOrder order) {
    // Read once and bounded by the capacity, whatever another thread does to the buffer.
    int position = buffer.position();
    long size = width * Math.max(0, buffer.limit() - position);
    boolean swapped = order != ByteOrder.nativeOrder();
    if (buffer.hasArray()) {
      long offset = width * (buffer.arrayOffset() + position);
      return new Region(buffer.array(), offset, size, dtype, swapped, false);
    }
    return new Region(buffer, width * position, size, dtype, swapped, buffer.isReadOnly());
  }

  /** Returns the region of a buffer that a tensor of the given dtype may share. */
  static Region shared(Buffer buffer, DType dtype) {
    Region region = of(Errors.nonNull(buffer, "memory"));
    if (!region.canHold(Errors.nonNull(dtype, "dtype"))) {
      throw new IllegalArgumentException(
          "wrap: a buffer of %s cannot hold %s; wrap a ByteBuffer, or convert with to(dtype)"
              .formatted(region.dtype, dtype));
    }
    if (!buffer.isDirect()) {
      throw new IllegalArgumentException(
          "wrap: expected a direct buffer, got one on the heap; Tensor.of copies any buffer");
    }
    if (region.swapped && dtype.itemSize() > 1) {
      throw new IllegalArgumentException(
          "wrap: expected a buffer in this machine's byte order, got the opposite; call"
              + " order(ByteOrder.nativeOrder()) before filling it, or copy it with Tensor.of");
    }
    return region;
  }

  private boolean canHold(DType other) {
    return dtype == other
        || switch (dtype) {
          case INT8 -> true;
          case INT16 -> other == DType.FLOAT16 || other == DType.BFLOAT16;
          case FLOAT32 -> other == DType.COMPLEX64;
          case FLOAT64 -> other == DType.COMPLEX128;
          default -> false;
        };
  }

  /** Returns the same bytes as elements of another dtype. */
  Region as(DType other) {
    return new Region(base, offset, size, Errors.nonNull(other, "dtype"), swapped, readOnly);
  }

  Tensor copyIn(MemoryFormat format, long[] shape) {
    if (base instanceof Buffer buffer && !buffer.isDirect()) {
      return staged(buffer).copyIn(format, shape);
    }
    return Tensor.copyIn(
        base, base instanceof Buffer, arrayType(), offset, size, dtype, swapped, format, shape);
  }

  void copyOut(Tensor tensor) {
    if (readOnly) {
      throw new ReadOnlyBufferException();
    }
    if (base instanceof Buffer buffer && !buffer.isDirect()) {
      Region staged = staged(buffer);
      staged.copyOut(tensor);
      putBack(staged.base, buffer);
    } else {
      tensor.copyOut(base, base instanceof Buffer, arrayType(), offset, size, dtype, swapped);
    }
  }

  private DType arrayType() {
    return base instanceof byte[] ? DType.INT8 : dtype;
  }

  /** Copies a heap buffer that is read-only or a view, whose memory native code cannot reach. */
  private Region staged(Buffer buffer) {
    int count = buffer.remaining();
    if (buffer instanceof ByteBuffer bytes) {
      ByteBuffer copy = ByteBuffer.allocate(count).order(bytes.order());
      return of(copy.put(bytes.duplicate()).flip()).as(dtype);
    } else if (buffer instanceof FloatBuffer floats) {
      return of(FloatBuffer.allocate(count).put(floats.duplicate()).array());
    } else if (buffer instanceof LongBuffer longs) {
      return of(LongBuffer.allocate(count).put(longs.duplicate()).array());
    } else if (buffer instanceof IntBuffer ints) {
      return of(IntBuffer.allocate(count).put(ints.duplicate()).array());
    } else if (buffer instanceof DoubleBuffer doubles) {
      return of(DoubleBuffer.allocate(count).put(doubles.duplicate()).array());
    }
    return of(ShortBuffer.allocate(count).put(((ShortBuffer) buffer).duplicate()).array());
  }

  private static void putBack(Object array, Buffer buffer) {
    int start = buffer.position();
    if (buffer instanceof ByteBuffer bytes) {
      bytes.put(start, (byte[]) array);
    } else if (buffer instanceof FloatBuffer floats) {
      floats.put(start, (float[]) array);
    } else if (buffer instanceof LongBuffer longs) {
      longs.put(start, (long[]) array);
    } else if (buffer instanceof IntBuffer ints) {
      ints.put(start, (int[]) array);
    } else if (buffer instanceof DoubleBuffer doubles) {
      doubles.put(start, (double[]) array);
    } else {
      ((ShortBuffer) buffer).put(start, (short[]) array);
    }
  }
}

package dev.torchlink.spark;

import dev.torchlink.Tensor;
import java.io.Serializable;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import scala.collection.mutable.ArraySeq;

/**
 * Turns a tensor of the model's result into a column's values.
 *
 * @param position which of the result's tensors it is
 * @param batchDim the dimension that counts the rows
 */
record OutputColumn(String name, int position, TensorType type, int batchDim)
    implements Serializable {

  DataType dataType() {
    DataType result =
        switch (type.dtype()) {
          case BOOL -> DataTypes.BooleanType;
          case INT8 -> DataTypes.ByteType;
          case UINT8, INT16 -> DataTypes.ShortType;
          case INT32 -> DataTypes.IntegerType;
          case INT64 -> DataTypes.LongType;
          case FLOAT64 -> DataTypes.DoubleType;
          case COMPLEX64, COMPLEX128 ->
              throw new IllegalArgumentException(
                  "column '" + name + "' would be " + type + ", and Spark has no complex numbers");
          default -> DataTypes.FloatType;
        };
    for (int dim = 1; dim < type.sizes().size(); dim++) {
      result = DataTypes.createArrayType(result, false);
    }
    return result;
  }

  /** Returns a value for each row. */
  Object[] split(Tensor tensor, int rows) {
    long[] shape = tensor.shape();
    if (tensor.dtype() != type.dtype()
        || shape.length != type.sizes().size()
        || shape[batchDim] != rows) {
      throw new IllegalStateException(
          "column '%s' should be %s for %d rows, but the model gave %s%s"
              .formatted(name, type, rows, tensor.dtype(), Arrays.toString(shape)));
    }
    LongStream others = LongStream.range(0, shape.length).filter(dim -> dim != batchDim);
    Tensor byRow = tensor.permute(LongStream.concat(LongStream.of(batchDim), others).toArray());
    Object numbers =
        switch (type.dtype()) {
          case BOOL -> byRow.toBooleanArray();
          case INT8 -> bytesOf(byRow);
          case UINT8, INT16 -> byRow.toShortArray();
          case INT32 -> byRow.toIntArray();
          case INT64 -> byRow.toLongArray();
          case FLOAT64 -> byRow.toDoubleArray();
          default -> byRow.toFloatArray();
        };
    return items(numbers, byRow.shape(), 0, 0);
  }

  private static byte[] bytesOf(Tensor tensor) {
    byte[] bytes = new byte[Math.toIntExact(tensor.numel())];
    tensor.copyTo(bytes);
    return bytes;
  }

  /**
   * Returns the items of an array at depth `dim`, where `index` counts the arrays at that depth.
   */
  private static Object[] items(Object numbers, long[] shape, int dim, int index) {
    Object[] items = new Object[(int) shape[dim]];
    for (int i = 0; i < items.length; i++) {
      int item = index * items.length + i;
      if (dim == shape.length - 1) {
        items[i] = Array.get(numbers, item);
      } else if (dim == shape.length - 2) {
        int length = (int) shape[dim + 1];
        Object part = Array.newInstance(numbers.getClass().getComponentType(), length);
        System.arraycopy(numbers, item * length, part, 0, length);
        items[i] = ArraySeq.make(part);
      } else {
        items[i] = ArraySeq.make(items(numbers, shape, dim + 1, item));
      }
    }
    return items;
  }
}

package dev.torchlink.spark;

import dev.torchlink.DType;
import dev.torchlink.Tensor;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import scala.collection.Iterator;
import scala.collection.Seq;

/** Turns a column's values into one input of the model. */
final class InputColumn implements Serializable {
  private static final long serialVersionUID = 1;

  /** One row's value. Its numbers are integers, or the bits of doubles for a floating input. */
  record Cell(long[] shape, long[] numbers) {}

  final String input;
  final TensorType type;
  private final String column;
  private final int index;
  private final long[] rowShape;
  private final int depth;
  private final boolean floating;

  InputColumn(String input, TensorType type, String column, StructType schema) {
    this.input = input;
    this.type = type;
    this.column = column;
    index = schema.fieldIndex(column);
    if (Arrays.stream(schema.fieldNames()).filter(column::equals).count() > 1) {
      throw new IllegalArgumentException("more than one column is named '" + column + "'");
    }
    rowShape = Arrays.stream(type.shape()).skip(1).toArray();
    floating = type.dtype().name().matches(".*(FLOAT|COMPLEX).*");

    DataType whole = schema.apply(index).dataType();
    DataType element = whole;
    int arrays = 0;
    for (; element instanceof ArrayType array; arrays++) {
      element = array.elementType();
    }
    boolean vector = element.equals(SQLDataTypes.VectorType());
    depth = vector ? arrays + 1 : arrays;
    boolean numeric = vector || element instanceof NumericType || element instanceof BooleanType;
    boolean reshapes = depth <= 1 && Arrays.stream(rowShape).allMatch(size -> size >= 0);
    if (!numeric || (depth != rowShape.length && !reshapes)) {
      throw invalid("has type " + whole.simpleString());
    }
  }

  /** Throws IllegalArgumentException if the row's value does not fit the input. */
  Cell read(Row row) {
    Object value = row.get(index);
    if (value == null) {
      throw invalid("is null");
    }
    long[] shape = shapeOf(value);
    boolean fits = depth == rowShape.length || count(shape) == count(rowShape);
    for (int dim = 0; depth == rowShape.length && dim < depth; dim++) {
      fits &= rowShape[dim] < 0 || rowShape[dim] == shape[dim];
    }
    if (!fits) {
      throw invalid("has a row of shape " + Arrays.toString(shape));
    }
    LongBuffer numbers = LongBuffer.allocate(Math.toIntExact(count(shape)));
    flatten(value, shape, 0, numbers);
    return new Cell(depth == rowShape.length ? shape : rowShape, numbers.array());
  }

  /** Joins cells of one shape into a batch. */
  Tensor join(List<Cell> cells) {
    long[] shape = new long[1 + rowShape.length];
    shape[0] = cells.size();
    System.arraycopy(cells.get(0).shape(), 0, shape, 1, rowShape.length);
    ByteBuffer bytes = ByteBuffer.allocate(Math.toIntExact(count(shape) * Long.BYTES));
    LongBuffer numbers = bytes.order(ByteOrder.nativeOrder()).asLongBuffer();
    cells.forEach(cell -> numbers.put(cell.numbers()));
    return Tensor.of(bytes, floating ? DType.FLOAT64 : DType.INT64, shape).to(type.dtype());
  }

  /** Follows the first item of each array. An empty array hides the sizes within it. */
  private long[] shapeOf(Object value) {
    long[] shape = new long[depth];
    for (int dim = 0; dim < depth; dim++) {
      if (value instanceof Seq<?> items) {
        shape[dim] = items.length();
        value = items.isEmpty() ? null : items.head();
      } else {
        shape[dim] = value instanceof Vector vector ? vector.size() : Math.max(rowShape[dim], 0);
      }
    }
    return shape;
  }

  private void flatten(Object value, long[] shape, int dim, LongBuffer numbers) {
    if (dim == depth) {
      numbers.put(bitsOf(value));
    } else if (value instanceof Seq<?> items && items.length() == shape[dim]) {
      for (Iterator<?> each = items.iterator(); each.hasNext(); ) {
        flatten(each.next(), shape, dim + 1, numbers);
      }
    } else if (value instanceof Vector vector && vector.size() == shape[dim]) {
      for (double number : vector.toArray()) {
        numbers.put(bitsOf(number));
      }
    } else {
      throw invalid(value == null ? "holds a null" : "holds arrays of different lengths");
    }
  }

  private long bitsOf(Object value) {
    if (value == null) {
      throw invalid("holds a null");
    }
    Number number = value instanceof Boolean flag ? Integer.valueOf(flag ? 1 : 0) : (Number) value;
    if (floating) {
      return Double.doubleToRawLongBits(number.doubleValue());
    }
    long whole = number.longValue();
    long kept =
        switch (type.dtype()) {
          case BOOL -> whole & 1;
          case UINT8 -> whole & 0xff;
          case INT8 -> (byte) whole;
          case INT16 -> (short) whole;
          case INT32 -> (int) whole;
          default -> whole;
        };
    if (kept != number.doubleValue()) {
      throw invalid("holds " + number);
    }
    return kept;
  }

  private static long count(long[] shape) {
    long count = 1;
    for (long size : shape) {
      count *= size;
    }
    return count;
  }

  private IllegalArgumentException invalid(String problem) {
    return new IllegalArgumentException(
        "column '" + column + "' " + problem + ", but input '" + input + "' is " + type);
  }

  @Override
  public String toString() {
    return "column '" + column + "' as input '" + input + "'";
  }
}

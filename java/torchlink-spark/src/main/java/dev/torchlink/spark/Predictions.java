package dev.torchlink.spark;

import dev.torchlink.Module;
import dev.torchlink.Scope;
import dev.torchlink.Tensor;
import dev.torchlink.Value;
import dev.torchlink.spark.InputColumn.Cell;
import java.nio.LongBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;

/** A partition's rows with the model's results, in order. It holds one batch at a time. */
final class Predictions implements Iterator<Row> {
  /** Large rows end a batch early, so that its memory is bounded whatever the batch size. */
  private static final int MAX_NUMBERS = 1 << 20;

  /** A row that waits for its results, which are the last of its fields. */
  private record Pending(Object[] fields, List<Cell> cells) {}

  private final Iterator<Row> rows;
  private final Module model;
  private final Binding binding;
  private final int batchSize;
  private final boolean keepInvalid;
  private final Queue<Object[]> batch = new ArrayDeque<>();

  Predictions(
      Iterator<Row> rows, Module model, Binding binding, int batchSize, boolean keepInvalid) {
    this.rows = rows;
    this.model = model;
    this.binding = binding;
    this.batchSize = batchSize;
    this.keepInvalid = keepInvalid;
  }

  @Override
  public boolean hasNext() {
    return !batch.isEmpty() || rows.hasNext();
  }

  @Override
  public Row next() {
    if (batch.isEmpty()) {
      readBatch().values().forEach(this::predict);
    }
    return RowFactory.create(batch.remove());
  }

  /** Returns the valid rows of the next batch, grouped by their shapes. */
  private Map<List<LongBuffer>, List<Pending>> readBatch() {
    Map<List<LongBuffer>, List<Pending>> groups = new HashMap<>();
    long numbers = 0;
    while (batch.size() < batchSize && numbers < MAX_NUMBERS && rows.hasNext()) {
      Row row = rows.next();
      Object[] fields = new Object[row.length() + binding.outputs().size()];
      for (int i = 0; i < row.length(); i++) {
        fields[i] = row.get(i);
      }
      batch.add(fields);
      List<Cell> cells = new ArrayList<>();
      List<LongBuffer> shapes = new ArrayList<>(); // Unlike arrays, buffers compare by content.
      try {
        for (InputColumn input : binding.inputs()) {
          Cell cell = input.read(row);
          cells.add(cell);
          shapes.add(LongBuffer.wrap(cell.shape()));
          numbers += cell.numbers().length;
        }
        groups.computeIfAbsent(shapes, unused -> new ArrayList<>()).add(new Pending(fields, cells));
      } catch (IllegalArgumentException invalid) {
        if (!keepInvalid) {
          throw invalid;
        }
      }
    }
    return groups;
  }

  @SuppressWarnings("try")
  private void predict(List<Pending> group) {
    try (Scope scope = Scope.open()) {
      Map<String, Tensor> arguments = new HashMap<>();
      for (int i = 0; i < binding.inputs().size(); i++) {
        int position = i;
        InputColumn input = binding.inputs().get(i);
        arguments.put(
            input.input, input.join(group.stream().map(row -> row.cells.get(position)).toList()));
      }
      Value result;
      try {
        result = model.callNamed(arguments);
      } catch (IllegalArgumentException refused) {
        // The signature rules these sizes out, and the number of rows may be what it objects to.
        if (group.size() > 1) {
          group.forEach(row -> predict(List.of(row)));
        } else if (!keepInvalid) {
          throw new IllegalArgumentException(
              refused.getMessage() + ", with " + binding.inputs(), refused);
        }
        return;
      }
      store(result, group);
    }
  }

  private void store(Value result, List<Pending> group) {
    List<Tensor> tensors = tensorsIn(result).toList();
    if (tensors.size() != binding.results()) {
      throw new IllegalStateException(
          "expected " + binding.results() + " tensors from the model, got " + tensors.size());
    }
    int field = group.get(0).fields.length - binding.outputs().size();
    for (OutputColumn output : binding.outputs()) {
      Object[] values = output.split(tensors.get(output.position()), group.size());
      for (int i = 0; i < values.length; i++) {
        group.get(i).fields[field] = values[i];
      }
      field++;
    }
  }

  private static Stream<Tensor> tensorsIn(Value value) {
    return switch (value.kind()) {
      case TENSOR -> Stream.of(value.toTensor());
      case TUPLE, NAMED_TUPLE, LIST, DICT -> value.items().stream().flatMap(Predictions::tensorsIn);
      default -> Stream.empty();
    };
  }
}

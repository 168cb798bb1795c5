package dev.torchlink.spark;

import dev.torchlink.Signature;
import dev.torchlink.Slot;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.types.StructType;

/**
 * Which columns stand for a model's inputs and outputs.
 *
 * @param results how many tensors the model gives, with or without a column
 * @param maxRows the most rows that the model takes at once
 */
record Binding(List<InputColumn> inputs, List<OutputColumn> outputs, int results, int maxRows)
    implements Serializable {

  static Binding of(Signature signature, TorchTransformer settings, StructType schema) {
    List<InputColumn> inputs = bindInputs(signature, settings, schema);
    List<String> batchSizes = inputs.stream().map(input -> input.type.sizes().get(0)).toList();

    List<Slot> slots = tensorsIn(signature.output()).toList();
    String[] types = settings.getOrDefault(settings.outputTypes());
    // A file without shapes may not say how many tensors a list or a dict holds either.
    int count = types.length > 0 ? types.length : Math.max(slots.size(), 1);
    String[] columns = oneEach(settings.getOutputCols(), count, "output columns");
    List<OutputColumn> outputs = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      Slot slot = i < slots.size() ? slots.get(i) : signature.output();
      String unnamed = count == 1 ? "prediction" : "prediction_" + i;
      String name = columns[i] != null ? columns[i] : slot.name().isEmpty() ? unnamed : slot.name();
      if (!name.isEmpty()) {
        TensorType type = TensorType.of(slot, types.length > 0 ? types[i] : null);
        outputs.add(new OutputColumn(name, i, type, batchDim(name, type, batchSizes)));
      }
    }
    return new Binding(inputs, outputs, count, maxRows(batchSizes, signature.ranges()));
  }

  StructType appendTo(StructType schema) {
    for (OutputColumn output : outputs) {
      if (Stream.of(schema.fieldNames()).anyMatch(output.name()::equalsIgnoreCase)) {
        throw new IllegalArgumentException(
            "column '" + output.name() + "' exists already: choose another with setOutputCols");
      }
      schema = schema.add(output.name(), output.dataType());
    }
    return schema;
  }

  private static List<InputColumn> bindInputs(
      Signature signature, TorchTransformer settings, StructType schema) {
    // An export's constants are printed like defaults, but they have to be passed.
    boolean exported = signature.inputs().stream().anyMatch(slot -> slot.shape().isPresent());
    List<Slot> slots = new ArrayList<>();
    for (Slot slot : signature.inputs()) {
      if (slot.type().equals("Tensor")) {
        slots.add(slot);
      } else if (exported || !hasDefault(slot)) {
        throw new IllegalArgumentException(
            "expected a model that needs only tensors, but this one takes " + slot);
      }
    }
    String[] columns = oneEach(settings.getInputCols(), slots.size(), "input columns");
    String[] types =
        oneEach(settings.getOrDefault(settings.inputTypes()), slots.size(), "input types");
    List<InputColumn> inputs = new ArrayList<>();
    for (int i = 0; i < slots.size(); i++) {
      String name = slots.get(i).name();
      TensorType type = TensorType.of(slots.get(i), types[i]);
      if (type.sizes().isEmpty() || type.shape()[0] == 0 || type.shape()[0] > 1) {
        throw new IllegalArgumentException(
            "input '" + name + "' is " + type + ", expected a first size that is dynamic or 1");
      }
      inputs.add(new InputColumn(name, type, columns[i] != null ? columns[i] : name, schema));
    }
    return inputs;
  }

  private static boolean hasDefault(Slot slot) {
    return slot.items().isEmpty() && slot.toString().contains(" = ");
  }

  private static Stream<Slot> tensorsIn(Slot slot) {
    return slot.type().equals("Tensor")
        ? Stream.of(slot)
        : slot.items().stream().flatMap(Binding::tensorsIn);
  }

  /** Returns the values, or nulls if none were given. */
  private static String[] oneEach(String[] values, int tensors, String what) {
    if (values.length != 0 && values.length != tensors) {
      throw new IllegalArgumentException(
          "expected %d %s, one for each tensor, got %s".formatted(tensors, what, List.of(values)));
    }
    return values.length == 0 ? new String[tensors] : values;
  }

  private static int batchDim(String column, TensorType type, List<String> batchSizes) {
    return IntStream.range(0, type.sizes().size())
        .filter(dim -> batchSizes.contains(type.sizes().get(dim)))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "column '%s' would be %s, which has no size %s to count its rows"
                        .formatted(column, type, batchSizes.get(0))));
  }

  private static int maxRows(List<String> batchSizes, Map<String, List<Long>> ranges) {
    long most = batchSizes.contains("1") ? 1 : Integer.MAX_VALUE;
    for (String size : batchSizes) {
      List<Long> range = ranges.get(size);
      // PyTorch records a least size of 2 for sizes that may be 1 too.
      if (range != null && range.get(0) > 2) {
        throw new IllegalArgumentException(
            "the model takes at least " + range.get(0) + " rows, but a batch may have only one");
      }
      most = range == null || range.get(1) == null ? most : Math.min(most, range.get(1));
    }
    return (int) most;
  }
}

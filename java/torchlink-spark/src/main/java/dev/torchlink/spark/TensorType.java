package dev.torchlink.spark;

import dev.torchlink.DType;
import dev.torchlink.Slot;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A tensor's dtype and sizes. Each size is a number, or the name of a dynamic size. */
record TensorType(DType dtype, List<String> sizes) implements Serializable {
  private static final Pattern TEXT = Pattern.compile("(\\w+)\\[(\\w+(, *\\w+)*)]");

  /** Returns the type that was declared, or else the one that the file records. */
  static TensorType of(Slot slot, String declared) {
    if (declared != null) {
      return parse(declared);
    }
    if (slot.dtype().isEmpty() || slot.shape().isEmpty()) {
      throw new IllegalArgumentException(
          "the model's file records no dtypes or shapes: give them to setInputTypes and"
              + " setOutputTypes, such as \"float32[batch, 64]\"");
    }
    return new TensorType(slot.dtype().get(), List.copyOf(slot.sizeNames()));
  }

  static TensorType parse(String text) {
    Matcher parts = TEXT.matcher(text);
    for (DType dtype : DType.values()) {
      if (parts.matches() && dtype.name().equalsIgnoreCase(parts.group(1))) {
        return new TensorType(dtype, List.of(parts.group(2).split(", *")));
      }
    }
    throw new IllegalArgumentException(
        "expected a type such as \"float32[batch, 64]\", got \"" + text + "\"");
  }

  /** Returns the sizes as numbers, with -1 for each dynamic one. */
  long[] shape() {
    return sizes.stream().mapToLong(s -> s.matches("\\d+") ? Long.parseLong(s) : -1).toArray();
  }

  @Override
  public String toString() {
    return dtype.name().toLowerCase(Locale.ROOT) + sizes;
  }
}

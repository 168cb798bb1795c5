package dev.torchlink;

import java.io.Serializable;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/**
 * How to load and run a model. It is immutable: each method returns a changed copy. The settings
 * are checked when a model is loaded with them.
 */
public final class Options implements Serializable {
  private static final long serialVersionUID = 1;

  /** Only what was set: the defaults are the native library's. */
  private final TreeMap<String, Serializable> settings = new TreeMap<>();

  /** Makes the default options. */
  public Options() {}

  /** Sets where the model runs: "cpu", the default, or a GPU such as "cuda:0". */
  public Options device(String device) {
    return with("device", Errors.nonNull(device, "device"));
  }

  /** Sets the most threads that one call may use; 0, the default, for one on each core. */
  public Options threads(int threads) {
    return with("threads", threads);
  }

  /** Sets whether to rewrite the graph for speed at load, the default, or to run it as saved. */
  public Options optimize(boolean optimize) {
    return with("optimize", optimize);
  }

  /**
   * Sets the arithmetic of large layers, float32 by default. {@link Module#precision} tells whether
   * the device and the model took it up.
   */
  public Options precision(Precision precision) {
    return with(
        "precision", Errors.nonNull(precision, "precision").name().toLowerCase(Locale.ROOT));
  }

  /** Sets whether a compiled (AOTInductor) package, which holds native code, may load. */
  public Options allowNativeCode(boolean allowNativeCode) {
    return with("allow_native_code", allowNativeCode);
  }

  /**
   * Sets the most rows that concurrent calls may be joined into; 1, the default, for no batching.
   */
  public Options maxBatch(int rows) {
    return with("max_batch", rows);
  }

  /** Sets the number that pads an input, so that calls of different lengths can share a batch. */
  public Options pad(String input, Number value) {
    TreeMap<Object, Object> padding = new TreeMap<>();
    if (settings.get("padding") instanceof Map<?, ?> earlier) {
      padding.putAll(earlier);
    }
    padding.put(Errors.nonNull(input, "input"), Errors.nonNull(value, "value"));
    return with("padding", padding);
  }

  /** Sets the most calls that may wait for their turn, 1024 by default. One more is refused. */
  public Options maxQueue(int calls) {
    return with("max_queue", calls);
  }

  /** Sets how long a call may take, waiting included; zero, the default, for no limit. */
  public Options timeout(Duration timeout) {
    return with(
        "timeout", Errors.nonNull(timeout, "timeout").getSeconds() + timeout.getNano() / 1e9);
  }

  /** Returns whether the other options have the same settings set, to the same values. */
  @Override
  public boolean equals(Object other) {
    return other instanceof Options options && settings.equals(options.settings);
  }

  @Override
  public int hashCode() {
    return settings.hashCode();
  }

  @Override
  public String toString() {
    return "Options" + settings;
  }

  Map<String, ?> toMap() {
    return settings;
  }

  private Options with(String name, Serializable value) {
    Options copy = new Options();
    copy.settings.putAll(settings);
    copy.settings.put(name, value);
    return copy;
  }
}

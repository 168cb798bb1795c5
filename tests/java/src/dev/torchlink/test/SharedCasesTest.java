package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.torchlink.DType;
import dev.torchlink.MemoryFormat;
import dev.torchlink.Module;
import dev.torchlink.Options;
import dev.torchlink.Tensor;
import dev.torchlink.TorchException;
import dev.torchlink.TorchTimeoutException;
import dev.torchlink.Value;
import dev.torchlink.ValueKind;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.function.ThrowingSupplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs the cases that PyTorch recorded. TORCHLINK_CASE_FILTER, a regular expression, keeps those
 * whose "group/name.kind" it is found in.
 */
@Tag("cases")
class SharedCasesTest extends Fixture {
  private static final Map<String, Class<? extends Throwable>> ERRORS =
      Map.of(
          "invalid_argument",
          IllegalArgumentException.class,
          "wrong_type",
          IllegalArgumentException.class,
          "out_of_range",
          IndexOutOfBoundsException.class,
          "missing_key",
          NoSuchElementException.class,
          "invalid_state",
          IllegalStateException.class,
          "file_not_found",
          NoSuchFileException.class,
          "io",
          IOException.class,
          "model",
          TorchException.class,
          "timeout",
          TorchTimeoutException.class,
          "out_of_memory",
          OutOfMemoryError.class);

  static List<String> names() throws IOException {
    String filter = Objects.requireNonNullElse(System.getenv("TORCHLINK_CASE_FILTER"), "");
    Path folder = cases().toRealPath();
    try (Stream<Path> files = Files.walk(folder, 2)) {
      return files
          .map(file -> folder.relativize(file).toString().replace('\\', '/'))
          .filter(name -> name.matches(".*\\.(model|refusal|operation)"))
          .filter(name -> name.matches(".*(" + filter + ").*"))
          .sorted()
          .toList();
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("names")
  void matchesPyTorch(String name) throws Throwable {
    Path path = cases().resolve(name);
    byte[] bytes = Files.readAllBytes(path);
    Value recorded = Value.fromByteArray(bytes);
    assertArrayEquals(bytes, recorded.toByteArray(), "Java writes the bytes that Python wrote");

    if (name.endsWith(".operation")) {
      check(recorded, recorded, name, () -> operate(recorded));
      return;
    }
    Path file = path.resolveSibling(recorded.get("file").toText());
    Options options = options(recorded.get("options"));
    if (name.endsWith(".refusal")) {
      check(recorded, recorded, name, () -> Module.load(file, options));
    } else {
      runModel(recorded, file, options.optimize(true), "optimized");
      runModel(recorded, file, options.optimize(false), "as saved");
    }
  }

  private static void runModel(Value recorded, Path file, Options options, String mode)
      throws Throwable {
    String method = (String) recorded.get("method").toObject();
    try (Module whole = Module.load(file, options);
        Module model = method == null ? whole : whole.method(method)) {
      // A fresh copy, as a model may change its inputs.
      List<Value> calls = Value.fromByteArray(recorded.get("calls").toByteArray()).items();
      for (int i = 0; i < calls.size(); i++) {
        Value call = calls.get(i);
        check(recorded, call, mode + ", call " + i, () -> call(model, call));
      }
    }
  }

  private static Value call(Module model, Value call) {
    List<Value> arguments = call.get("args").items();
    Map<String, Value> keywords = new LinkedHashMap<>();
    for (Object key : call.get("kwargs").keys()) {
      keywords.put((String) key, call.get("kwargs").get((String) key));
    }
    if (keywords.isEmpty()) {
      return model.call(arguments.toArray());
    }
    return arguments.isEmpty() ? model.callNamed(keywords) : model.callMixed(arguments, keywords);
  }

  private static void check(
      Value recorded, Value outcome, String where, ThrowingSupplier<Object> action)
      throws Throwable {
    if (outcome.keys().contains("error")) {
      String[] texts =
          outcome.get("contains").items().stream().map(Value::toText).toArray(String[]::new);
      refused(ERRORS.get(outcome.get("error").toText()), action::get, texts);
    } else {
      double tolerance = recorded.get("tolerance").toDouble();
      Matching.assertMatches(outcome.get("expect"), Value.of(action.get()), tolerance, where);
    }
  }

  private static Options options(Value settings) {
    Options options = new Options();
    for (Object key : settings.keys()) {
      Value value = settings.get((String) key);
      options =
          switch ((String) key) {
            case "device" -> options.device(value.toText());
            case "threads" -> options.threads((int) value.toLong());
            case "optimize" -> options.optimize(value.toBool());
            case "allow_native_code" -> options.allowNativeCode(value.toBool());
            case "max_batch" -> options.maxBatch((int) value.toLong());
            case "max_queue" -> options.maxQueue((int) value.toLong());
            case "timeout" -> options.timeout(Duration.ofNanos(Math.round(value.toDouble() * 1e9)));
            case "padding" -> padded(options, value);
            default -> throw new AssertionError("Options has no " + key);
          };
    }
    return options;
  }

  private static Options padded(Options options, Value padding) {
    for (Object input : padding.keys()) {
      options = options.pad((String) input, (Number) padding.get((String) input).toObject());
    }
    return options;
  }

  private static Object operate(Value recorded) throws Throwable {
    List<Value> arguments = new ArrayList<>(recorded.get("args").items());
    String name = recorded.get("op").toText();
    List<Method> overloads =
        Arrays.stream(Tensor.class.getMethods()).filter(m -> m.getName().equals(name)).toList();
    assertFalse(overloads.isEmpty(), "Tensor has no " + name);
    boolean isStatic = Modifier.isStatic(overloads.get(0).getModifiers());
    Tensor self = isStatic ? null : arguments.remove(0).toTensor();

    List<Method> fitting =
        overloads.stream().filter(m -> m.getParameterCount() == arguments.size()).toList();
    assertEquals(1, fitting.size(), "overloads of " + name + " that take these arguments");
    Class<?>[] types = fitting.get(0).getParameterTypes();
    Object[] converted = new Object[types.length];
    Arrays.setAll(converted, i -> convert(arguments.get(i), types[i]));
    try {
      Object result = fitting.get(0).invoke(self, converted);
      return result instanceof Enum<?> constant ? constant.name().toLowerCase(Locale.ROOT) : result;
    } catch (InvocationTargetException error) {
      throw error.getCause();
    }
  }

  private static Object convert(Value value, Class<?> type) {
    if (type == DType.class) {
      return DType.valueOf(value.toText().toUpperCase(Locale.ROOT));
    } else if (type == MemoryFormat.class) {
      return MemoryFormat.valueOf(value.toText().toUpperCase(Locale.ROOT));
    } else if (type == long[].class) {
      return value.items().stream().mapToLong(Value::toLong).toArray();
    } else if (type == int.class) {
      return Math.toIntExact(value.toLong());
    } else if (type == double.class) {
      return value.toDouble();
    }
    return value.kind() == ValueKind.TUPLE && type == Object.class ? value : value.toObject();
  }
}

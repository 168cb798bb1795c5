package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.torchlink.DType;
import dev.torchlink.MemoryFormat;
import dev.torchlink.Module;
import dev.torchlink.NativeObject;
import dev.torchlink.Options;
import dev.torchlink.Precision;
import dev.torchlink.Tensor;
import dev.torchlink.TensorFiles;
import dev.torchlink.Torchlink;
import dev.torchlink.Value;
import java.io.InputStream;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Rules for every public method, so that a new one is covered without a new test. */
class ApiTest extends Fixture {
  @Test
  void theListingIsCurrent() throws Exception {
    assertEquals(
        String.join("\n", Files.readAllLines(ApiListing.FILE)),
        String.join("\n", ApiListing.lines()),
        "if the change is meant, build the target java-api-listing");
  }

  @Test
  void nullForAnyArgumentIsNamed() throws Exception {
    int checked = 0;
    try (Module model = Module.load(mlpFile())) {
      Map<Class<?>, Object> receivers =
          Map.of(
              Tensor.class,
              Tensor.ones(1),
              Value.class,
              Value.list(),
              Module.class,
              model,
              Options.class,
              new Options());
      for (Method method :
          methodsOf(
              Tensor.class,
              Value.class,
              Module.class,
              Options.class,
              TensorFiles.class,
              Torchlink.class)) {
        Class<?>[] types = method.getParameterTypes();
        for (int i = 0; i < types.length; i++) {
          // An Object is a value, for which null means None.
          if (!types[i].isPrimitive() && types[i] != Object.class) {
            Object[] arguments = samples(method, model);
            arguments[i] = null;
            Throwable error = failure(method, receivers.get(method.getDeclaringClass()), arguments);
            assertInstanceOf(NullPointerException.class, error, method.toString());
            assertTrue(error.getMessage().matches("'\\w+' is null"), method + ": " + error);
            checked++;
          }
        }
      }
      refused(NullPointerException.class, () -> model.forward(Tensor.ones(1), null), "inputs[1]");
    }
    assertTrue(checked > 100, "checked " + checked);
  }

  @Test
  void everyMethodOfAClosedObjectSaysSo() throws Exception {
    Module model = Module.load(mlpFile());
    for (NativeObject object : List.of(model, Tensor.ones(1), Value.list())) {
      object.close();
      for (Method method : methodsOf(object.getClass())) {
        if (!Modifier.isStatic(method.getModifiers()) && !method.getName().equals("toString")) {
          Throwable error = failure(method, object, samples(method, model));
          assertInstanceOf(IllegalStateException.class, error, method.toString());
          assertTrue(error.getMessage().endsWith("is closed"), method + ": " + error);
        }
      }
    }
  }

  private static List<Method> methodsOf(Class<?>... types) {
    return Stream.of(types)
        .flatMap(type -> Arrays.stream(type.getDeclaredMethods()))
        .filter(method -> Modifier.isPublic(method.getModifiers()))
        .toList();
  }

  private static Throwable failure(Method method, Object receiver, Object[] arguments) {
    return assertThrows(
            InvocationTargetException.class,
            () -> method.invoke(receiver, arguments),
            method.toString())
        .getCause();
  }

  private static Object[] samples(Method method, Module model) {
    return Arrays.stream(method.getParameterTypes())
        .map(type -> type == Module.class ? model : sample(type))
        .toArray();
  }

  private static Object sample(Class<?> type) {
    if (type.isPrimitive()) {
      return Array.get(Array.newInstance(type, 1), 0);
    } else if (type.isArray()) {
      return Array.newInstance(type.getComponentType(), 0);
    }
    return Stream.of(
            "text",
            1,
            Duration.ZERO,
            List.of(),
            Map.of(),
            direct(1),
            DType.INT8,
            MemoryFormat.CONTIGUOUS,
            Precision.INT8,
            Path.of("never-opened"),
            InputStream.nullInputStream(),
            new Options(),
            Tensor.ones(1))
        .filter(type::isInstance)
        .findFirst()
        .orElseThrow();
  }
}

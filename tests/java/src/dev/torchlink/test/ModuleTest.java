package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.torchlink.DType;
import dev.torchlink.MemoryFormat;
import dev.torchlink.Module;
import dev.torchlink.Options;
import dev.torchlink.Signature;
import dev.torchlink.Slot;
import dev.torchlink.Tensor;
import dev.torchlink.TorchException;
import dev.torchlink.Torchlink;
import dev.torchlink.Value;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the shared cases cannot say about models: Java's own ways to load and call. */
class ModuleTest extends Fixture {
  @TempDir Path folder;

  private record Pair(Tensor first, int count) {}

  @ParameterizedTest
  @ValueSource(strings = {"mlp_exported", "mlp_traced"})
  void loadsFromAPathBytesOrAStreamAndThenNeedsNoneOfThem(String name) throws IOException {
    Value recorded =
        Value.fromByteArray(Files.readAllBytes(cases().resolve("basics/" + name + ".model")));
    byte[] bytes = Files.readAllBytes(cases().resolve("basics/" + recorded.get("file").toText()));
    Path file = Files.write(folder.resolve("é 🙂 model"), bytes);
    InputStream trickle =
        new ByteArrayInputStream(bytes) {
          @Override
          public synchronized int read(byte[] into, int offset, int length) {
            return super.read(into, offset, Math.min(length, 777));
          }

          @Override
          public void close() {
            throw new AssertionError("the stream is the caller's to close");
          }
        };
    try (Module fromPath = Module.load(file);
        Module fromBytes = Module.load(bytes, new Options().threads(1));
        Module fromStream = Module.load(trickle)) {
      Arrays.fill(bytes, (byte) 0);
      Files.write(file, bytes);
      Files.delete(file);
      Value call = recorded.get("calls").get(1);
      for (Module model : List.of(fromPath, fromBytes, fromStream)) {
        Tensor result = model.forward(call.get("args").get(0).toTensor());
        Matching.assertMatches(call.get("expect").toTensor(), result, 1e-4, name);
        assertEquals("an MLP", new String(model.extraFile("note.txt"), StandardCharsets.UTF_8));
        assertTrue(model.extraFileNames().contains("note.txt"));
      }
    }
  }

  @Test
  void aStreamsOwnExceptionPassesThrough() throws IOException {
    IOException failure = new SocketTimeoutException("slow");
    InputStream failing =
        new InputStream() {
          @Override
          public int read() throws IOException {
            throw failure;
          }
        };
    InputStream start = new ByteArrayInputStream(Files.readAllBytes(mlpFile()), 0, 1000);
    InputStream both = new SequenceInputStream(start, failing);
    assertSame(failure, refused(SocketTimeoutException.class, () -> Module.load(both)));
  }

  @Test
  void badFilesSayWhatIsWrong() throws IOException {
    refused(NoSuchFileException.class, () -> Module.load(folder.resolve("🙂.pt")), "🙂.pt");
    byte[] bytes = Files.readAllBytes(mlpFile());
    refused(TorchException.class, () -> Module.load(Arrays.copyOf(bytes, bytes.length / 2)));
    refused(TorchException.class, () -> Module.load(new byte[0]), "empty");
    refused(TorchException.class, () -> Module.load(InputStream.nullInputStream()), "empty");
    refused(NoSuchFileException.class, () -> Torchlink.loadLibrary(folder.resolve("a.so")), "a.so");
    try (FileSystem zip = FileSystems.newFileSystem(mlpFile())) {
      refused(IllegalArgumentException.class, () -> Module.load(zip.getPath("x")), "InputStream");
    }
  }

  @Test
  void optionsAreImmutableSerializableAndCheckedAtLoad() throws Exception {
    Options plain = new Options();
    Options changed = plain.threads(-1).device("cpu").optimize(false).allowNativeCode(true);
    assertEquals(new Options(), plain);
    assertNotEquals(plain, changed);
    assertEquals(changed, RoundTripTest.deserialize(RoundTripTest.serialize(changed)));
    refused(IllegalArgumentException.class, () -> Module.load(mlpFile(), changed), "threads", "-1");
    assertEquals("cpu", Torchlink.devices().get(0));
  }

  @Test
  void aSignatureNeedsNoClosingAndOutlivesItsModel() throws IOException {
    long before = Torchlink.liveHandles();
    Signature signature;
    try (Module model = Module.load(cases().resolve("basics/masked.pt2"))) {
      signature = model.signature();
    }
    assertEquals(List.of("values", "mask"), signature.inputs().stream().map(Slot::name).toList());
    Slot mask = signature.inputs().get(1);
    assertEquals(Optional.of(DType.INT64), mask.dtype());
    assertArrayEquals(new long[] {-1, -1}, mask.shape().orElseThrow());
    assertEquals(List.of("batch", "seq"), mask.sizeNames());
    assertEquals(512L, signature.ranges().get("seq").get(1));
    Slot output = signature.output();
    assertEquals(List.of("kept", "total"), output.items().stream().map(Slot::name).toList());
    assertEquals(Optional.empty(), output.dtype());
    assertEquals(Optional.empty(), output.shape());
    assertTrue(signature.toString().contains("[batch, seq]"), signature.toString());
    assertEquals(before, Torchlink.liveHandles());
  }

  @Test
  void callsTakePlainObjects() throws IOException {
    Tensor x = Tensor.of(new float[] {1, 2}, 2);
    try (Module forward = typed("forward");
        Module present = typed("present");
        Module swap = typed("swap");
        Module bump = typed("bump");
        Module features = typed("features")) {
      assertArrayEquals(new float[] {2, 4}, forward.forward(x).toFloatArray());
      assertArrayEquals(new float[] {3, 6}, forward.call(x, 3, null).toTensor().toFloatArray());
      Value named = forward.callNamed(Map.of("shift", x, "x", new float[] {1, 1}));
      assertArrayEquals(new float[] {3, 4}, named.toTensor().toFloatArray());
      assertEquals(List.of(false, true), present.call(Arrays.asList(null, x)).toObject());
      assertEquals(List.of(), present.call(List.of()).toObject());
      assertEquals(
          Arrays.asList(Map.of(), Map.of(7L, "seven"), null),
          swap.call(Value.tuple(Map.of(7, "seven"), Map.of())).toObject());
      Value pair = bump.call(new Pair(x, 1));
      assertEquals(List.of(2L, 2L), List.of(pair.get("count").toLong(), pair.get(1).toLong()));
      Map<String, Tensor> batch = new LinkedHashMap<>(Map.of("🙂\0", x));
      assertEquals(List.of("z", "a", "🙂\0"), features.call(batch).keys());
      assertTrue(forward.methodNames().contains("greet"));
      refused(NoSuchElementException.class, () -> forward.method("absent"), "absent");
    }
  }

  @Test
  void aModelsErrorKeepsItsTextAndItsTraceback() throws IOException {
    try (Module greet = typed("greet")) {
      TorchException error = refused(TorchException.class, () -> greet.call("!🙂\0z"), "!🙂\0z");
      assertTrue(error.getMessage().lines().count() > 1, error.getMessage());
      assertEquals("well", greet.call("well").toText());
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "basics/mlp_exported",
        "basics/mlp_traced",
        "compiled/masked",
        "scripts/quantized_static"
      })
  void stridedAndChannelsLastInputsGiveTheSameNumbers(String name) throws IOException {
    Path path = cases().resolve(name + ".model");
    Value recorded = Value.fromByteArray(Files.readAllBytes(path));
    Value call = recorded.get("calls").get(0);
    Map<String, Tensor> keywords = new LinkedHashMap<>();
    for (Object key : call.get("kwargs").keys()) {
      keywords.put((String) key, scattered(call.get("kwargs").get((String) key)));
    }
    List<Tensor> arguments = call.get("args").items().stream().map(ModuleTest::scattered).toList();
    Path file = path.resolveSibling(recorded.get("file").toText());
    try (Module model = Module.load(file, new Options().allowNativeCode(true))) {
      Matching.assertMatches(call.get("expect"), model.callMixed(arguments, keywords), 1e-4, name);
    }
  }

  private static Tensor scattered(Value value) {
    Tensor tensor = value.toTensor();
    Tensor result =
        tensor.ndim() == 4
            ? tensor.contiguous(MemoryFormat.CHANNELS_LAST)
            : Tensor.stack(List.of(tensor, tensor), -1).select(-1, 1);
    assertNotEquals(MemoryFormat.CONTIGUOUS, result.memoryFormat());
    return result;
  }

  @Test
  void readOnlyMemoryIsNeverWritten() throws IOException {
    ByteBuffer memory = direct(1, 2);
    Tensor input = Tensor.wrap(memory.asFloatBuffer().asReadOnlyBuffer(), 2);
    try (Module model = typed("double_in_place")) {
      assertArrayEquals(new float[] {3, 5}, model.forward(input).toFloatArray());
    }
    assertEquals(direct(1, 2), memory);
  }

  @Test
  void resultsAndLaterCallsDoNotAffectEachOther() throws IOException {
    try (Module weights = Module.load(cases().resolve("scripts/weights.pt"));
        Module mlp = Module.load(mlpFile())) {
      weights.call().get(0).toTensor().asByteBuffer().putFloat(0, 99);
      assertEquals(0, weights.call().get(0).toTensor().toFloatArray()[0]);

      Tensor kept = mlp.forward(Tensor.ones(4, 64));
      float[] first = kept.toFloatArray();
      assertNotEquals(first[0], mlp.forward(Tensor.zeros(4, 64)).toFloatArray()[0]);
      assertArrayEquals(first, kept.toFloatArray());
    }
  }
}

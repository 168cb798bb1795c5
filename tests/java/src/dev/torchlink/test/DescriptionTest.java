package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.torchlink.Comparison;
import dev.torchlink.Module;
import dev.torchlink.Options;
import dev.torchlink.Precision;
import dev.torchlink.Tensor;
import dev.torchlink.Torchlink;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What tells a user about a model: its precision, comparisons, samples and inspection. */
class DescriptionTest extends Fixture {
  @Test
  void int8IsNearFloat32() throws IOException {
    assumeTrue(Torchlink.environment().get("cpu precisions").contains("int8"));
    Path file = cases().resolve("minilm/minilm.pt2");
    Tensor ids = Tensor.of(new long[] {101, 1037, 4937, 25126, 1012, 102}, 1, 6);
    Tensor mask = ids.gt(0).to(ids.dtype());
    try (Module full = Module.load(file);
        Module narrow = Module.load(file, new Options().precision(Precision.INT8))) {
      assertEquals(
          List.of(Precision.FLOAT32, Precision.INT8),
          List.of(full.precision(), narrow.precision()));
      Comparison comparison = narrow.compare(full, ids, mask);
      String output = "output.last_hidden_state";
      assertEquals(List.of(output, "output.pooler_output"), comparison.outputs());
      assertTrue(
          comparison.cosine(output) > 0.99 && comparison.largestError(output) > 1e-3,
          comparison::toString);
      assertEquals(
          comparison.toString(),
          narrow.compareNamed(full, Map.of("input_ids", ids, "attention_mask", mask)).toString());
    }
  }

  @Test
  void sampleInputsFitTheSignature() throws IOException {
    try (Module model = Module.load(cases().resolve("basics/masked.pt2"))) {
      Map<String, Object> inputs = model.sampleInputs(Map.of("batch", 3));
      assertArrayEquals(new long[] {3, 32}, ((Tensor) inputs.get("mask")).shape());
      assertArrayEquals(new long[] {3}, model.callNamed(inputs).get("total").toTensor().shape());
      refused(
          IllegalArgumentException.class,
          () -> model.sampleInputs(Map.of("seq", 513)),
          "at most 512");
      refused(
          IllegalArgumentException.class,
          () -> model.sampleInputs(Map.of("rows", 1)),
          "'rows'",
          "batch, seq");
    }
  }

  @Test
  void inspectNeedsNoLeaveForACompiledPackage() throws IOException {
    assertEquals(49665L, Module.inspect(mlpFile()).get("parameters"));
    Map<String, Object> facts = Module.inspect(cases().resolve("compiled/accumulator.pt2"));
    assertEquals(List.of("AOTInductor", 2L), List.of(facts.get("format"), facts.get("parameters")));
  }
}

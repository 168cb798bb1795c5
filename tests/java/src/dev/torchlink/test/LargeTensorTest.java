package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.torchlink.DType;
import dev.torchlink.Module;
import dev.torchlink.Tensor;
import dev.torchlink.TensorFiles;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tensors past the sizes that 32 bits can count. The target java-large-tests runs these. */
@Tag("large")
class LargeTensorTest extends Fixture {
  @ParameterizedTest
  @ValueSource(longs = {(1L << 31) + 8, (1L << 32) + 8})
  void isCreatedRunSavedAndReadInSlices(long size, @TempDir Path folder) throws IOException {
    Path file = folder.resolve("large.npy");
    try (Tensor tensor = Tensor.zeros(new long[] {size}, DType.UINT8);
        Tensor end = tensor.slice(0, size - 2, size);
        Module flat = typed("flat")) {
      end.copyFrom(7);
      refused(IllegalArgumentException.class, tensor::asByteBuffer, Long.toString(size), "slice");
      refused(IllegalArgumentException.class, tensor::toShortArray, Long.toString(size), "slice");
      refused(IllegalArgumentException.class, tensor::toByteArray, "slice");
      try (Tensor result = flat.forward(tensor)) {
        TensorFiles.saveNpy(file, result);
      }
    }
    Tensor loaded = TensorFiles.loadNpy(file);
    assertEquals(size, loaded.numel());
    assertArrayEquals(new int[] {0, 7, 7}, loaded.slice(0, size - 3, size).toIntArray());
  }
}

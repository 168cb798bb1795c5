package dev.torchlink;

import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** Text as it crosses to native code. */
final class Utf8 {
  private Utf8() {}

  static byte[] encode(String text, String name) {
    return Errors.nonNull(text, name).getBytes(StandardCharsets.UTF_8);
  }

  static byte[][] encode(List<String> texts, String name) {
    return Errors.nonNull(texts, name).stream()
        .map(text -> encode(text, name + "[]"))
        .toArray(byte[][]::new);
  }

  static byte[] encode(Path path, String name) {
    if (Errors.nonNull(path, name).getFileSystem() != FileSystems.getDefault()) {
      throw new IllegalArgumentException(
          "expected a path of the default file system, got "
              + path.toUri()
              + "; a model can also be loaded from Files.newInputStream(path)");
    }
    return encode(path.toString(), name);
  }

  static String decode(byte[] text) {
    return new String(text, StandardCharsets.UTF_8);
  }

  static List<String> decode(byte[][] texts) {
    return Arrays.stream(texts).map(Utf8::decode).toList();
  }
}

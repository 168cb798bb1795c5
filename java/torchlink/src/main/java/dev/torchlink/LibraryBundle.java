package dev.torchlink;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/**
 * Native libraries that belong in one folder of the cache.
 *
 * <p>In a jar they lie beside a file {@code contents.txt}. Its first line is the bundle's key, and
 * each other line has a library's SHA-256, size and name. So a warm start hashes nothing.
 */
final class LibraryBundle {
  private record Entry(String sha256, long size) {}

  private final String key;
  private final Map<String, Entry> entries;
  // Exactly one of these two says where the libraries are.
  private final String resources;
  private final Path folder;

  private LibraryBundle(String key, Map<String, Entry> entries, String resources, Path folder) {
    this.key = key;
    this.entries = entries;
    this.resources = resources;
    this.folder = folder;
  }

  /** Returns the bundle in an artifact's jar for this platform, or null, and notes which. */
  static LibraryBundle inJar(String artifact, LoadReport report) {
    String place = "the jar dev.torchlink:" + artifact + " with classifier " + Platform.NAME;
    String resources = "META-INF/torchlink/" + Platform.NAME + "/" + artifact + "/";
    try (InputStream in = resource(resources + "contents.txt")) {
      report.note(place, in == null ? "not on the class path or module path" : "found");
      if (in == null) {
        return null;
      }
      String[] lines = new String(in.readAllBytes(), StandardCharsets.UTF_8).split("\n");
      Map<String, Entry> entries = new LinkedHashMap<>();
      for (int i = 1; i < lines.length; i++) {
        String[] fields = lines[i].strip().split(" ");
        entries.put(fields[2], new Entry(fields[0], Long.parseLong(fields[1])));
      }
      return new LibraryBundle(lines[0].strip(), entries, resources, null);
    } catch (IOException | IndexOutOfBoundsException | NumberFormatException e) {
      throw report.failure(place + " is damaged: " + e, "download the jar again.");
    }
  }

  /** Returns a bundle of one file. */
  static LibraryBundle of(Path file) throws IOException {
    String sha256 = copy(Files.newInputStream(file), OutputStream.nullOutputStream());
    Map<String, Entry> entries =
        Map.of(file.getFileName().toString(), new Entry(sha256, Files.size(file)));
    return new LibraryBundle("copy-" + sha256.substring(0, 20), entries, null, file.getParent());
  }

  /** Returns a name that changes with the content of any of the libraries. */
  String key() {
    return key;
  }

  Set<String> names() {
    return entries.keySet();
  }

  long size(String name) {
    return entries.get(name).size();
  }

  /**
   * Writes a library out.
   *
   * @return whether it had the content that the bundle lists
   */
  boolean write(String name, OutputStream out) throws IOException {
    InputStream in =
        folder != null ? Files.newInputStream(folder.resolve(name)) : resource(resources + name);
    return in != null && copy(in, out).equals(entries.get(name).sha256());
  }

  private static InputStream resource(String name) {
    // On the module path, asking the class would search its own module alone.
    return LibraryBundle.class.getClassLoader().getResourceAsStream(name);
  }

  /** Copies and closes a stream, and returns its SHA-256. */
  private static String copy(InputStream source, OutputStream out) throws IOException {
    try (source) {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      byte[] block = new byte[1 << 18];
      for (int n; (n = source.readNBytes(block, 0, block.length)) > 0; ) {
        digest.update(block, 0, n);
        out.write(block, 0, n);
      }
      return HexFormat.of().formatHex(digest.digest());
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JVM has SHA-256", e);
    }
  }
}

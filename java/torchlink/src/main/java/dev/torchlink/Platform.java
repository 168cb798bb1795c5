package dev.torchlink;

import java.io.File;
import java.nio.file.Path;
import java.util.Locale;

/** The system and processor of this JVM, under the names that the jars' classifiers use. */
final class Platform {
  static final String SYSTEM = system();
  static final String NAME = SYSTEM + "-" + processor();
  static final boolean WINDOWS = SYSTEM.equals("windows");
  static final boolean MACOS = SYSTEM.equals("macos");

  private Platform() {}

  /** Returns the first folder of {@code java.library.path} that holds a file, or null. */
  static Path findOnLibraryPath(String file) {
    for (String folder : libraryPath().split(File.pathSeparator)) {
      if (!folder.isEmpty() && new File(folder, file).isFile()) {
        return Path.of(folder).toAbsolutePath();
      }
    }
    return null;
  }

  static String libraryPath() {
    return System.getProperty("java.library.path", "");
  }

  private static String system() {
    String name = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    return name.startsWith("windows") ? "windows" : name.startsWith("mac") ? "macos" : name;
  }

  private static String processor() {
    String name = System.getProperty("os.arch");
    return name.equals("amd64") ? "x86_64" : name;
  }
}

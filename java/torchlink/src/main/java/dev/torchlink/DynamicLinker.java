package dev.torchlink;

import java.io.File;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/**
 * The system's dynamic linker, reached through the small library {@code torchlink_loader}.
 *
 * <p>{@link System#load} cannot do this job: it gives a file to one class loader only, unloads it
 * with that loader, and on Windows neither finds nor names a library's dependencies.
 */
final class DynamicLinker {
  private static final Charset SYSTEM_TEXT =
      Platform.WINDOWS
          ? StandardCharsets.UTF_16LE
          : Charset.forName(System.getProperty("sun.jnu.encoding"));

  private DynamicLinker() {}

  /**
   * Loads a library for the life of the process.
   *
   * @param bindNow whether a missing function is an error now, instead of a crash at its first call
   * @return why it failed, or null
   */
  static String open(String path, boolean bindNow) {
    byte[] error = openLibrary(path.getBytes(SYSTEM_TEXT), bindNow);
    return error == null ? null : new String(error, SYSTEM_TEXT).strip();
  }

  /** Checks a file's header, then does as {@link #open}. */
  static String openChecked(Path file, boolean bindNow) {
    String problem = LibraryHeader.problem(file);
    return problem != null ? problem : open(file.toString(), bindNow);
  }

  /** Returns the path of the library in this process that has a file name, or null. */
  static String findLoaded(String name) {
    for (String path : new String(loadedLibraries(), SYSTEM_TEXT).split("\0")) {
      if (new File(path).getName().equalsIgnoreCase(name)) {
        return path;
      }
    }
    return null;
  }

  /** Returns the major and minor version of an open libtorch, or null if it is too old to tell. */
  static String torchVersion(String path) {
    long version = torchAbiVersion(path.getBytes(SYSTEM_TEXT));
    return version == 0 ? null : (version >>> 56) + "." + (version >>> 48 & 0xff);
  }

  /** Returns the version of Torchlink that the native libraries belong to. */
  static native String version();

  private static native byte[] openLibrary(byte[] path, boolean bindNow);

  private static native byte[] loadedLibraries();

  private static native long torchAbiVersion(byte[] path);
}

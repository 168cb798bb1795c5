package dev.torchlink;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Finds libtorch, loads it for the life of the process and checks its version.
 *
 * <p>The first place that offers a libtorch decides. A process can hold only one, and a user who
 * named theirs must not get another without knowing.
 */
final class Libtorch {
  private static final String FILE = System.mapLibraryName("torch_cpu");
  private static final String PROPERTY = "torchlink.libtorch";
  private static final String VARIABLE = "TORCHLINK_LIBTORCH";

  private final LibraryCache cache;
  private final LoadReport report;

  Libtorch(LibraryCache cache, LoadReport report) {
    this.cache = cache;
    this.report = report;
  }

  void load() {
    String loaded = DynamicLinker.findLoaded(FILE);
    report.note("a libtorch that the program has loaded", loaded == null ? "none" : loaded);
    if (loaded != null) {
      // Opened again, so that it outlives the class loader that brought it.
      check(loaded, DynamicLinker.open(loaded, false));
    } else {
      Path file = find().resolve(FILE);
      check(file.toString(), DynamicLinker.openChecked(file, false));
    }
  }

  private Path find() {
    Path folder = fromSetting("the property " + PROPERTY, System.getProperty(PROPERTY));
    if (folder == null) {
      folder = fromSetting("the variable " + VARIABLE, System.getenv(VARIABLE));
    }
    if (folder != null) {
      return folder;
    }
    for (String artifact : List.of("torchlink-cuda", "torchlink-cpu")) {
      LibraryBundle bundle = LibraryBundle.inJar(artifact, report);
      if (bundle != null) {
        return cache.unpackAll(bundle);
      }
    }
    folder = Platform.findOnLibraryPath(FILE);
    report.note(
        "java.library.path (" + Platform.libraryPath() + ")",
        folder == null ? "no " + FILE : folder.resolve(FILE));
    if (folder == null) {
      throw report.failure(FILE + " was not found", usualFix());
    }
    return folder;
  }

  private Path fromSetting(String place, String value) {
    if (value == null || value.isEmpty()) {
      report.note(place, "not set");
      return null;
    }
    for (File folder : List.of(new File(value, "lib"), new File(value))) {
      if (new File(folder, FILE).isFile()) {
        report.note(place, new File(folder, FILE));
        return folder.toPath().toAbsolutePath();
      }
    }
    String outcome = "no " + FILE + " in " + value + " or in its folder lib";
    report.note(place, outcome);
    throw report.failure(
        outcome,
        "set "
            + place
            + " to a libtorch folder or an installed torch package, or unset it to use the jars.");
  }

  private void check(String path, String error) {
    if (error != null) {
      throw report.failure(path + " cannot be loaded: " + error, fixFor(error));
    }
    // Nothing that depends on libtorch's C++ ABI has run yet.
    String version = DynamicLinker.torchVersion(path);
    if (!BuildInfo.TORCH_VERSION.equals(version)) {
      String found = version == null ? "too old to tell its version" : "libtorch " + version;
      throw report.failure(
          path + " is " + found + ", expected libtorch " + BuildInfo.TORCH_VERSION, usualFix());
    }
  }

  /** Returns whether a message of the dynamic linker blames the system's C or C++ runtime. */
  static boolean isAboutRuntime(String error) {
    return Pattern.compile("(?i)vcruntime|msvcp|glibc|libstdc\\+\\+|ld-linux")
        .matcher(error)
        .find();
  }

  /** Returns what to do about a message of the dynamic linker. */
  static String fixFor(String error) {
    if (error.contains("failed to map segment")) {
      return "move the library, or with -Dtorchlink.cache the cache, off the noexec file system.";
    }
    if (!isAboutRuntime(error)) {
      return usualFix();
    }
    return Platform.WINDOWS
        ? "install the latest Microsoft Visual C++ Redistributable for x64."
        : "use a system with glibc and libstdc++, both as new as the message asks.";
  }

  private static String usualFix() {
    return "depend on dev.torchlink:torchlink-cpu and name no other libtorch, or set -D"
        + PROPERTY
        + " to a complete libtorch "
        + BuildInfo.TORCH_VERSION
        + " for "
        + Platform.NAME
        + ".";
  }
}

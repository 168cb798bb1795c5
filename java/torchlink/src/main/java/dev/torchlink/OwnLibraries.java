package dev.torchlink;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Loads Torchlink's own three libraries, from their jar or else from {@code java.library.path}.
 *
 * <p>The facade registers operators in libtorch, so a process has one. The other two hold JNI
 * functions, and the JVM gives a file to one class loader only, so further class loaders get
 * numbered copies.
 */
final class OwnLibraries {
  private static final String LINKER = System.mapLibraryName("torchlink_loader");
  private static final String FACADE = System.mapLibraryName("torchlink");
  private static final String BINDING = System.mapLibraryName("torchlink_jni");

  private final LibraryCache cache;
  private final LoadReport report;
  // Exactly one of these two says where the libraries are.
  private final LibraryBundle bundle;
  private final Path folder;

  private OwnLibraries(LibraryCache cache, LoadReport report, LibraryBundle bundle, Path folder) {
    this.cache = cache;
    this.report = report;
    this.bundle = bundle;
    this.folder = folder;
  }

  static OwnLibraries find(LibraryCache cache, LoadReport report) {
    LibraryBundle bundle = LibraryBundle.inJar("torchlink", report);
    if (bundle != null) {
      return new OwnLibraries(cache, report, bundle, null);
    }
    Path folder = Platform.findOnLibraryPath(BINDING);
    report.note(
        "java.library.path (" + Platform.libraryPath() + ")",
        folder == null ? "no " + BINDING : folder.resolve(BINDING));
    if (folder == null) {
      throw report.failure(BINDING + " for " + Platform.NAME + " was not found", jarFix());
    }
    return new OwnLibraries(cache, report, null, folder);
  }

  /** Makes {@link DynamicLinker} usable. Its library also tries out the cache folder. */
  @SuppressWarnings("restricted")
  void loadLinker() {
    for (int copy = 0; ; ) {
      Path file = file(LINKER, copy);
      String problem = LibraryHeader.problem(file);
      if (problem != null) {
        throw report.failure(file + " cannot be loaded: " + problem, jarFix());
      }
      try {
        System.load(file.toString());
        break;
      } catch (UnsatisfiedLinkError e) {
        String error = String.valueOf(e.getMessage());
        if (error.contains("another classloader")) {
          copy++;
        } else if (bundle == null || Libtorch.isAboutRuntime(error)) {
          throw report.failure(error, Libtorch.fixFor(error));
        } else {
          cache.giveUpFolder(error);
        }
      }
    }
    String version = DynamicLinker.version();
    if (!version.equals(BuildInfo.VERSION)) {
      throw report.failure(
          "its native libraries are version " + version + ", expected " + BuildInfo.VERSION,
          "give all dev.torchlink artifacts one version, for instance with torchlink-bom.");
    }
  }

  void loadFacade() {
    Path file = file(FACADE, 0);
    String loaded = DynamicLinker.findLoaded(FACADE);
    if (loaded == null) {
      open(file);
    } else if (!sameContent(Path.of(loaded), file)) {
      throw report.failure(
          "this process already holds another build of Torchlink, " + loaded + ", not " + file,
          "restart the JVM, and give all applications in it the same version of Torchlink.");
    }
  }

  @SuppressWarnings("restricted")
  void loadBinding() {
    // A copy stays in the process after its class loader has gone, since tensors may still point at
    // its code. It also keeps its state, so it is never used again.
    int copy = 0;
    while (DynamicLinker.findLoaded(copyName(BINDING, copy)) != null) {
      copy++;
    }
    Path file = file(BINDING, copy);
    open(file);
    System.load(file.toString());
  }

  private void open(Path file) {
    String error = DynamicLinker.openChecked(file, true);
    if (error != null) {
      throw report.failure(file + " cannot be loaded: " + error, Libtorch.fixFor(error));
    }
  }

  private Path file(String name, int copy) {
    if (bundle != null) {
      return cache.unpack(bundle, name, copyName(name, copy));
    }
    Path file = folder.resolve(name);
    try {
      return copy == 0 ? file : cache.unpack(LibraryBundle.of(file), name, copyName(name, copy));
    } catch (IOException e) {
      throw report.failure(file + " cannot be read: " + e, jarFix());
    }
  }

  private static String copyName(String name, int copy) {
    return copy == 0 ? name : copy + "-" + name;
  }

  private boolean sameContent(Path loaded, Path ours) {
    try {
      return Files.mismatch(loaded, ours) < 0;
    } catch (IOException e) {
      report.note("the loaded " + FACADE, e);
      return false;
    }
  }

  private static String jarFix() {
    return "depend on dev.torchlink:torchlink-cpu, or on dev.torchlink:torchlink with classifier "
        + Platform.NAME
        + ".";
  }
}

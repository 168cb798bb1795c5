package dev.torchlink;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.zip.ZipException;

/**
 * Unpacks libraries once, into the first cache folder that works.
 *
 * <p>A library gets its name by an atomic rename, after its hash was checked and its bytes reached
 * the disk, and it carries a fixed modification time. Any later write changes that time, so a start
 * needs neither a lock nor a hash to see that a file is whole.
 */
final class LibraryCache {
  private static final String PROPERTY = "torchlink.cache";

  /** An even second, which every file system can store. */
  private static final long UNPACKED_TIME = 1_700_000_000_000L;

  private final LoadReport report;
  private final Deque<String> parents = new ArrayDeque<>();
  private Path folder;

  LibraryCache(LoadReport report) {
    this.report = report;
    String chosen = System.getProperty(PROPERTY, "");
    if (!chosen.isEmpty()) {
      parents.add(chosen);
      return;
    }
    String userCaches = userCaches();
    // The home of a user with no name is "?".
    if (new File(userCaches).isAbsolute()) {
      parents.add(userCaches);
    }
    parents.add(System.getProperty("java.io.tmpdir"));
  }

  /** Unpacks all of a bundle, and returns the folder that holds it. */
  Path unpackAll(LibraryBundle bundle) {
    while (true) {
      try {
        for (String name : bundle.names()) {
          ensure(bundle, name, name);
        }
        return entry(bundle);
      } catch (IOException | InvalidPathException e) {
        giveUpFolder(e.toString());
      }
    }
  }

  /** Unpacks one library as {@code copyName}, and returns the file. */
  Path unpack(LibraryBundle bundle, String name, String copyName) {
    while (true) {
      try {
        return ensure(bundle, name, copyName);
      } catch (IOException | InvalidPathException e) {
        giveUpFolder(e.toString());
      }
    }
  }

  /** Goes on to the next cache folder, or throws if there is none. */
  void giveUpFolder(String reason) {
    String parent = parents.remove();
    folder = null;
    report.note("a cache in " + parent, reason);
    if (parents.isEmpty()) {
      throw report.failure(
          "its libraries cannot be unpacked into and run from " + parent + ": " + reason,
          "set -D"
              + PROPERTY
              + " to a writable folder with free space, on a file system not mounted noexec.");
    }
  }

  private Path entry(LibraryBundle bundle) throws IOException {
    if (folder == null) {
      folder = CacheFolder.open(Path.of(parents.element()));
    }
    // libtorch looks for its dependencies in ../../nvidia first, which must be private too.
    return folder.resolve(bundle.key()).resolve("lib");
  }

  private Path ensure(LibraryBundle bundle, String name, String copyName) throws IOException {
    Path entry = entry(bundle);
    Path file = entry.resolve(copyName);
    if (isWhole(file, bundle.size(name))) {
      return file;
    }
    Files.createDirectories(entry);
    try (FileChannel lock =
        FileChannel.open(
            entry.resolveSibling("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
      lock.lock();
      if (!isWhole(file, bundle.size(name))) {
        write(bundle, name, file);
      }
    }
    return file;
  }

  private void write(LibraryBundle bundle, String name, Path file) throws IOException {
    // One name for all writers: what a killed one leaves behind, the next one overwrites.
    Path partial = file.getParent().resolveSibling("partial");
    try {
      try (FileOutputStream out = new FileOutputStream(partial.toFile())) {
        if (!bundle.write(name, out)) {
          throw new ZipException("it is missing or has the wrong checksum");
        }
        out.getFD().sync();
      }
      Files.setLastModifiedTime(partial, FileTime.fromMillis(UNPACKED_TIME));
      Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (ZipException e) {
      throw report.failure(
          name + " is damaged in its jar: " + e.getMessage(),
          "download the jar again, and keep the build from filtering or trimming its resources.");
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private static boolean isWhole(Path path, long size) {
    File file = path.toFile();
    return file.length() == size && file.lastModified() == UNPACKED_TIME;
  }

  private static String userCaches() {
    String home = System.getProperty("user.home");
    if (Platform.MACOS) {
      return home + "/Library/Caches";
    }
    String set = System.getenv(Platform.WINDOWS ? "LOCALAPPDATA" : "XDG_CACHE_HOME");
    return set != null && !set.isEmpty() ? set : home + File.separator + ".cache";
  }
}

package dev.torchlink;

/**
 * Loads the native libraries on first use, and never from the network.
 *
 * <p>The loader's classes avoid lambdas, streams and regular expressions unless something fails,
 * because the first use of each costs a JVM some tens of milliseconds.
 */
final class NativeLoader {
  /** Interned, so that the copies of this class in all class loaders take turns. */
  private static final Object PROCESS_LOCK = "dev.torchlink.NativeLoader.lock";

  private static volatile boolean loaded;
  private static String failure;

  private NativeLoader() {}

  /**
   * Returns once this class loader can make native calls.
   *
   * @throws UnsatisfiedLinkError with the cause, the places tried and the fix, at every attempt
   */
  static void load() {
    if (!loaded) {
      loadOnce();
    }
  }

  private static void loadOnce() {
    synchronized (PROCESS_LOCK) {
      if (loaded) {
        return;
      }
      if (failure != null) {
        throw new UnsatisfiedLinkError(failure);
      }
      // File channels refuse an interrupted thread.
      boolean interrupted = Thread.interrupted();
      try {
        loadLibraries();
        loaded = true;
      } catch (UnsatisfiedLinkError e) {
        // An interrupt while unpacking says nothing about the next attempt.
        failure = Thread.currentThread().isInterrupted() ? null : e.getMessage();
        throw e;
      } finally {
        if (interrupted) {
          Thread.currentThread().interrupt();
        }
      }
    }
  }

  private static void loadLibraries() {
    LoadReport report = new LoadReport();
    LibraryCache cache = new LibraryCache(report);
    OwnLibraries own = OwnLibraries.find(cache, report);
    own.loadLinker();
    new Libtorch(cache, report).load();
    own.loadFacade();
    own.loadBinding();
  }
}

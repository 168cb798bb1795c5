package bench;

/** Prints the seconds that a JVM takes to open the native library at an absolute path. */
final class OpenLibrary {
  public static void main(String[] args) {
    long start = System.nanoTime();
    System.load(args[0]);
    System.out.println((System.nanoTime() - start) / 1e9);
  }
}

package dev.torchlink;

import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/** Runs the loader, then calls through stand-ins for our two libraries into the real libtorch. */
public final class Probe {
  private Probe() {}

  private static native long torchAbiVersion();

  public static void main(String[] args) {
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    try {
      NativeLoader.load();
      long version = torchAbiVersion();
      out.println("libtorch " + (version >>> 56) + "." + (version >>> 48 & 0xff));
      out.println("in " + DynamicLinker.findLoaded("torch_cpu.dll"));
    } catch (UnsatisfiedLinkError e) {
      out.println(e.getMessage());
    }
  }

  /** Runs the probe in this class loader and in another. */
  public static final class Twice {
    private Twice() {}

    public static void main(String[] args) throws Exception {
      String[] entries = System.getProperty("java.class.path").split(";");
      URL[] urls = new URL[entries.length];
      for (int i = 0; i < urls.length; i++) {
        urls[i] = Path.of(entries[i]).toUri().toURL();
      }
      Probe.main(args);
      try (URLClassLoader loader = new URLClassLoader(urls, null)) {
        loader
            .loadClass(Probe.class.getName())
            .getMethod("main", String[].class)
            .invoke(null, (Object) args);
      }
    }
  }
}

package dev.torchlink;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What {@code java -jar} runs: prints the environment, or the loader's diagnosis. */
final class Doctor {
  private Doctor() {}

  public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
    print("java", Runtime.version() + " at " + System.getProperty("java.home"));
    print("platform", Platform.NAME);
    try {
      Class<?> torchlink = loader().loadClass(Torchlink.class.getName());
      ((Map<?, ?>) torchlink.getMethod("environment").invoke(null)).forEach(Doctor::print);
    } catch (InvocationTargetException failure) {
      System.err.println(failure.getCause().getMessage());
      System.exit(2);
    }
  }

  private static void print(Object name, Object value) {
    System.out.printf("%-18s %s%n", name, value);
  }

  /**
   * Under {@code -jar} the class path is this jar alone. So this adds the jars of native libraries
   * that lie beside it, or near it in a Maven repository.
   */
  private static ClassLoader loader() throws IOException {
    File jar = new File(System.getProperty("java.class.path")).getAbsoluteFile();
    if (!jar.isFile()) {
      return Doctor.class.getClassLoader();
    }
    List<URL> urls = new ArrayList<>(List.of(jar.toURI().toURL()));
    File folder = jar.getParentFile();
    for (String near : List.of(".", "../../torchlink-cpu/", "../../torchlink-cuda/")) {
      File place = new File(folder, near.equals(".") ? near : near + folder.getName());
      File[] found =
          place.listFiles((parent, name) -> name.matches("torchlink.*" + Platform.NAME + "\\.jar"));
      for (File each : found != null ? found : new File[0]) {
        urls.add(each.getCanonicalFile().toURI().toURL());
      }
    }
    return new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
  }
}

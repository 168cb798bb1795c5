import java.io.File;
import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Deploys applications as a servlet container does, each in a class loader of its own.
 *
 * <p>The arguments are "together" or "redeploy", a model, and each application's class path.
 */
public final class Server {
  private Server() {}

  public static void main(String[] args) throws Exception {
    List<String> classPaths = List.of(args).subList(2, args.length);
    if (args[0].equals("together")) {
      together(args[1], classPaths);
    } else {
      for (String classPath : classPaths) {
        awaitCollection(runAndUndeploy(args[1], classPath));
      }
    }
    System.out.write(Files.readAllBytes(Path.of("/proc/self/maps")));
    System.out.flush();
  }

  private static void together(String model, List<String> classPaths) throws Exception {
    List<Thread> threads = new ArrayList<>();
    for (String classPath : classPaths) {
      URLClassLoader loader = deploy(classPath);
      threads.add(new Thread(() -> run(loader, model)));
    }
    threads.forEach(Thread::start);
    for (Thread thread : threads) {
      thread.join();
    }
  }

  private static WeakReference<ClassLoader> runAndUndeploy(String model, String classPath)
      throws Exception {
    try (URLClassLoader loader = deploy(classPath)) {
      run(loader, model);
      return new WeakReference<>(loader);
    }
  }

  private static void awaitCollection(WeakReference<ClassLoader> loader) throws Exception {
    for (int i = 0; i < 200 && !loader.refersTo(null); i++) {
      System.gc();
      Thread.sleep(50);
    }
    System.out.println(loader.refersTo(null) ? "collected" : "leaked");
  }

  private static URLClassLoader deploy(String classPath) throws Exception {
    List<URL> urls = new ArrayList<>();
    for (String entry : classPath.split(File.pathSeparator)) {
      urls.add(Path.of(entry).toUri().toURL());
    }
    return new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
  }

  private static void run(ClassLoader loader, String model) {
    Thread.currentThread().setContextClassLoader(loader);
    try {
      loader
          .loadClass("app.Predict")
          .getMethod("main", String[].class)
          .invoke(null, (Object) new String[] {model});
    } catch (InvocationTargetException e) {
      System.out.println("<failure>" + e.getCause().getMessage() + "</failure>");
    } catch (ReflectiveOperationException e) {
      throw new AssertionError(e);
    } finally {
      Thread.currentThread().setContextClassLoader(null);
    }
  }
}

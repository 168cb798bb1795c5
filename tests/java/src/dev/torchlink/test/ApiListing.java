package dev.torchlink.test;

import dev.torchlink.Tensor;
import java.io.IOException;
import java.lang.reflect.Executable;
import java.lang.reflect.Modifier;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;

/** Lists the public API of the jar. The target java-api-listing runs it to rewrite api.txt. */
final class ApiListing {
  static final Path FILE = Path.of(System.getProperty("api.listing"));

  private ApiListing() {}

  public static void main(String[] arguments) throws Exception {
    Files.writeString(FILE, String.join("\n", lines()) + "\n");
  }

  static List<Class<?>> classes() throws IOException, URISyntaxException, ClassNotFoundException {
    Path path = Path.of(Tensor.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    List<Class<?>> classes = new ArrayList<>();
    try (JarFile jar = new JarFile(path.toFile())) {
      for (String file : jar.stream().map(ZipEntry::getName).sorted().toList()) {
        if (file.startsWith("dev/") && file.endsWith(".class")) {
          String name = file.replace(".class", "").replace('/', '.');
          classes.add(Class.forName(name, false, Tensor.class.getClassLoader()));
        }
      }
    }
    return classes.stream().filter(type -> Modifier.isPublic(type.getModifiers())).toList();
  }

  static List<String> lines() throws Exception {
    List<String> lines = new ArrayList<>();
    for (Class<?> type : classes()) {
      String supertypes =
          Stream.concat(Stream.of(type.getSuperclass()), Arrays.stream(type.getInterfaces()))
              .map(Class::getSimpleName)
              .toList()
              .toString();
      lines.add(type.getSimpleName() + " " + supertypes);
      Arrays.stream(type.getFields()).forEach(field -> lines.add("  " + field.getName()));
      Stream.<Executable>concat(
              Arrays.stream(type.getConstructors()), Arrays.stream(type.getDeclaredMethods()))
          .filter(member -> (member.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) != 0)
          .map(ApiListing::describe)
          .sorted()
          .forEach(lines::add);
    }
    return lines;
  }

  /** Puts the name first, so that overloads sort together. */
  private static String describe(Executable member) {
    return member
        .toGenericString()
        .replace(member.getDeclaringClass().getName() + ".", "")
        .replaceAll("\\b([a-z]+\\.)+(?=[A-Z])|public |final ", "")
        .replaceFirst("\\[]\\)", member.isVarArgs() ? "...)" : "[])")
        .replaceFirst("^(.*) (\\w+\\(.*)$", "$2: $1")
        .indent(2)
        .stripTrailing();
  }
}

package dev.torchlink;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;

/** Makes the folder that holds one user's cache. Whoever can write there can run code as them. */
final class CacheFolder {
  private CacheFolder() {}

  /** Returns this user's private folder in {@code parent}, which others may share. */
  static Path open(Path parent) throws IOException {
    if (Platform.WINDOWS) {
      // The default parents are private to the user, and their access lists are inherited.
      Path folder = parent.resolve("torchlink-" + System.getProperty("user.name"));
      return Files.createDirectories(folder).toRealPath();
    }
    UserPrincipal user = currentUser(parent);
    Path folder = parent.resolve("torchlink-" + user.getName());
    if (!Files.exists(folder, LinkOption.NOFOLLOW_LINKS)) {
      Files.createDirectories(Files.exists(parent) ? parent.toRealPath() : parent);
      Files.createDirectories(
          folder,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }
    PosixFileAttributes found =
        Files.readAttributes(folder, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
    if (!found.isDirectory()
        || !found.owner().equals(user)
        || found.permissions().contains(PosixFilePermission.GROUP_WRITE)
        || found.permissions().contains(PosixFilePermission.OTHERS_WRITE)) {
      throw new IOException(folder + " is not a folder that only " + user + " can write to");
    }
    return folder.toRealPath();
  }

  private static UserPrincipal currentUser(Path any) throws IOException {
    // A container's user often has a number but no name.
    return Platform.MACOS
        ? any.getFileSystem()
            .getUserPrincipalLookupService()
            .lookupPrincipalByName(System.getProperty("user.name"))
        : Files.getOwner(Path.of("/proc/self"));
  }
}

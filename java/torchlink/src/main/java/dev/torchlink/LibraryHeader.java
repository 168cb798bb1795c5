package dev.torchlink;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;

/**
 * Checks a library's header before the system sees it. glibc reports a library for another
 * processor as a missing file, and crashes on one that is cut short.
 */
final class LibraryHeader {
  private static final int ELF = 0x464c457f;
  private static final int MACH_O = 0xfeedfacf;
  private static final short DOS = 0x5a4d;

  private LibraryHeader() {}

  /** Returns why this JVM cannot load a file, or null if its header shows no reason. */
  static String problem(Path file) {
    try (InputStream in = new FileInputStream(file.toFile())) {
      ByteBuffer header = ByteBuffer.wrap(in.readNBytes(4096)).order(ByteOrder.LITTLE_ENDIAN);
      String platform = platform(header);
      if (platform != null && !platform.equals(Platform.NAME)) {
        return "it is built for " + platform + ", expected " + Platform.NAME;
      }
      long size = file.toFile().length();
      if (header.getInt(0) == ELF && size < sectionTableEnd(header)) {
        return "it is cut short: " + size + " bytes, expected " + sectionTableEnd(header);
      }
      return null;
    } catch (IndexOutOfBoundsException e) {
      return "it is not a native library";
    } catch (IOException e) {
      return e.toString();
    }
  }

  private static String platform(ByteBuffer header) {
    if (header.getInt(0) == ELF) {
      return "linux-" + processor(header.getChar(18), 62, 183);
    }
    if (header.getInt(0) == MACH_O) {
      return "macos-" + processor(header.getInt(4), 0x1000007, 0x100000c);
    }
    if (header.getShort(0) == DOS) {
      return "windows-" + processor(header.getChar(header.getInt(60) + 4), 0x8664, 0xaa64);
    }
    return null;
  }

  private static String processor(int code, int x86, int arm) {
    return code == x86 ? "x86_64" : code == arm ? "aarch64" : "processor " + code;
  }

  private static long sectionTableEnd(ByteBuffer elf) {
    return elf.getLong(40) + (long) elf.getChar(58) * elf.getChar(60);
  }
}

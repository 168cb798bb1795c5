package dev.torchlink.test;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs each of the {@link Trials} in a JVM of its own. */
@Tag("processes")
class ProcessTest {
  private static final String[] SMALL_HEAP = {"-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch"};
  private static final String[] IDLE_HEAP = {"-Xms4g", "-Xmx4g", "-Xmn3g"};

  @TempDir Path folder;
  private String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();

  @ParameterizedTest
  @ValueSource(ints = {0, 3, 20, 100})
  void exitingWhileThreadsLoadAndRunIsNormal(int milliseconds) throws Exception {
    for (int i = 0; i < Integer.getInteger("repeats", 1); i++) {
      run("exit", 7, "-Ddelay=" + (milliseconds + i));
      run("return", 0, "-Ddelay=" + (milliseconds + i));
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void randomCallsFromManyThreadsGiveRightResults() throws Exception {
    run("stress", 0, "-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch");
  }

  @Test
  void aShutdownHookCanStillCallAModel() throws Exception {
    assertTrue(run("hook", 0).contains("the hook got [1, 1]"));
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aMillionCyclesLeaveMemoryFlat() throws Exception {
    run("cycles", 0, SMALL_HEAP);
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void newThreadsAndNewSizesLeaveMemoryFlat() throws Exception {
    run("threads", 0, SMALL_HEAP);
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void neverClosingOnAnIdleHeapStaysBounded() throws Exception {
    run("forget", 0, IDLE_HEAP);
  }

  @Test
  void aProgramThatClosesIsNeverCollectedFor() throws Exception {
    run("close", 0, IDLE_HEAP);
  }

  @Test
  void discardedClassLoadersAreCollected() throws Exception {
    run("redeploy", 0);
  }

  @Test
  void virtualThreadsAndRedeploysWorkOnARecentJava() throws Exception {
    if (Runtime.version().feature() < 21) {
      java = System.getProperty("recent.java");
      assumeTrue(Files.exists(Path.of(java)), "no Java 21 or later: set TORCHLINK_RECENT_JAVA");
    }
    run("virtual", 0);
    run("redeploy", 0);
  }

  @Test
  void aLoadedLibraryGivesModelsItsOperators() throws Exception {
    run("operators", 0);
  }

  @Test
  void aFailedLoadIsReportedEachTime() throws Exception {
    run("unloadable", 0, "-Dtorchlink.libtorch=" + folder);
  }

  private String run(String trial, int exitCode, String... options) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(java);
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(List.of(options));
    Path crash = folder.resolve("hs_err.log");
    command.add("-XX:ErrorFile=" + crash);
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.addAll(List.of(Trials.class.getName(), trial));
    Path log = folder.resolve("output");
    Process process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    boolean ended = process.waitFor(2, TimeUnit.MINUTES);
    process.destroyForcibly().waitFor();
    String output = Files.readString(log);
    assertTrue(ended, "it hung: " + output);
    assertFalse(Files.exists(crash), output);
    assertEquals(exitCode, process.exitValue(), output);
    assertFalse(output.matches("(?s).*(in native method|JNI|Exception in thread).*"), output);
    return output;
  }
}

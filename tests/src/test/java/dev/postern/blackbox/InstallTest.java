package dev.postern.blackbox;

import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.Lab;
import dev.postern.kit.Running;
import dev.postern.kit.Tools;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** {@code bin/install}, and the start-up caches of what it installs. */
class InstallTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String MAKING = "making the start-up caches";
  static final String CACHED = "cli.Main source: shared objects file";
  static final String FROM_JAR = "cli.Main source: file:";
  static Path prefix;

  @BeforeAll
  static void install() throws Exception {
    prefix = lab.folder();
    Running install = finished(command(Lab.checkout().resolve("bin/install"), prefix));
    assertThat(install.stderr().lines()).singleElement().asString().contains(MAKING);
  }

  @Test
  void everyCommandStartsFromACache() throws Exception {
    for (String name : List.of("run", "exec", "policy", "audit")) {
      assertThat(classesOf(name, "--help")).contains(CACHED).doesNotContain(MAKING);
    }
  }

  @Test
  @Timeout(300)
  void aCacheOfAnotherJarIsNeverUsed() throws Exception {
    Path caches = prefix.resolve("lib/postern/caches");
    // Older, as a jar that was copied with its time can be.
    Files.setLastModifiedTime(prefix.resolve("lib/postern/postern.jar"), FileTime.fromMillis(1000));
    Path launcher = prefix.resolve("bin/postern");
    Tools.require("bwrap");

    Running readOnly =
        finished(
            command(
                    "bwrap",
                    "--dev-bind",
                    "/",
                    "/",
                    "--ro-bind",
                    caches,
                    caches,
                    launcher,
                    "--version")
                .env("POSTERN_JAVA_OPTS", "-Xlog:class+load:stderr"));

    assertThat(readOnly.stderr()).contains(FROM_JAR).doesNotContain(MAKING);
    assertThat(classesOf("--version")).contains(MAKING, CACHED);
    assertThat(classesOf("--version")).contains(CACHED).doesNotContain(MAKING);
  }

  @Test
  void anInterruptedTrainingRunsNoCommandAndIsTriedAgain() throws Exception {
    Path other = lab.folder();
    finished(command("cp", "-r", prefix.resolve("bin"), prefix.resolve("lib"), other));
    Files.setLastModifiedTime(other.resolve("lib/postern/postern.jar"), FileTime.fromMillis(2000));
    Path launcher = other.resolve("bin/postern");
    for (int attempt = 0; attempt < 2; attempt++) {
      Running run = command("--default-signal", "setsid", launcher, "--version").start();
      // The second JVM is the one that is being recorded.
      eventually()
          .until(
              () ->
                  run.process()
                          .descendants()
                          .filter(one -> one.info().command().orElse("").endsWith("java"))
                          .count()
                      == 2);

      lab.command("sh", "-c", "kill -INT -" + run.process().pid()).output();

      assertThat(run.exitStatus()).isEqualTo(130);
      assertThat(run.stdout()).isEmpty();
    }
  }

  @Test
  void aJavaHomeThatHoldsOnlyALinkWillDo() throws Exception {
    Path shims = Files.createDirectory(lab.folder().resolve("bin"));
    Files.createSymbolicLink(
        shims.resolve("java"), Path.of(System.getProperty("java.home"), "bin/java"));

    assertThat(
            finished(
                    command(prefix.resolve("bin/postern"), "--version")
                        .env("JAVA_HOME", shims.getParent()))
                .stdout())
        .startsWith("postern ");
  }

  @Test
  void bashCompletesCommandsAndFlags() throws Exception {
    String script =
        """
        source <("$0" completion)
        try() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"; _complete_postern; echo "${COMPREPLY[*]}"; }
        try postern pol
        try postern exec --no-i
        """;

    assertThat(finished(command("bash", "-c", script, prefix.resolve("bin/postern"))).stdout())
        .isEqualTo("policy\n--no-isolation\n");
  }

  private static String classesOf(Object... arguments) throws Exception {
    return finished(
            command(prefix.resolve("bin/postern"))
                .with(arguments)
                .env("POSTERN_JAVA_OPTS", "-Xlog:class+load:stderr"))
        .stderr();
  }

  private static Command command(Object... words) {
    return lab.command("env", words).env("JAVA_HOME", System.getProperty("java.home"));
  }

  /** Training can outlast the usual patience. */
  private static Running finished(Command command) throws InterruptedException {
    Running running = command.start();
    assertThat(running.process().waitFor()).as(running.stderr()).isZero();
    return running;
  }
}

package dev.postern.tools.exec;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** Builds the bubblewrap command line, and finds the command's process in the sandbox. */
public final class Bubblewrap {
  private static final List<String> NAMESPACES =
      List.of(
          "bwrap",
          "--unshare-user",
          "--unshare-net",
          "--unshare-pid",
          "--unshare-ipc",
          "--cap-drop",
          "ALL",
          "--die-with-parent");

  private Bubblewrap() {}

  /** Refuses, with the reason, on a machine that cannot isolate. */
  public static void require() throws Misconfigured, InterruptedException {
    List<String> trial = new ArrayList<>(NAMESPACES);
    Collections.addAll(trial, "--bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":");
    Optional<String> reason =
        System.getProperty("os.name").equals("Linux")
            ? failureOf(trial)
            : Optional.of("it needs Linux");
    if (reason.isPresent()) {
      throw new Misconfigured(
          "cannot isolate the command: "
              + reason.get()
              + "\nit needs bubblewrap and user namespaces, and on Ubuntu an AppArmor profile that lets bubblewrap use them; --no-isolation runs it unconfined");
    }
  }

  /** The shell cannot undo an ignored signal, and only a recent GNU env can. */
  static boolean canResetSignals() throws InterruptedException {
    return failureOf(List.of("/usr/bin/env", "--default-signal=INT", "/bin/sh", "-c", ":"))
        .isEmpty();
  }

  /** Bubblewrap ignores the terminal's signals where it can: its death would end the command. */
  static List<String> commandLine(List<String> mounts, Path script, boolean ignoreSignals)
      throws IOException {
    byte[] program = SystemCallFilter.program();
    Path filter =
        Files.write(script.resolveSibling("filter"), program == null ? new byte[0] : program);
    String shell = (ignoreSignals ? "trap '' INT QUIT TERM HUP USR1; " : "") + "exec \"$@\"";
    List<String> line = new ArrayList<>();
    Collections.addAll(
        line, "/bin/sh", "-c", program == null ? shell : shell + " 9<\"$0\"", filter.toString());
    line.addAll(NAMESPACES);
    line.addAll(program == null ? List.of("--new-session") : List.of("--seccomp", "9"));
    line.addAll(mounts);
    Collections.addAll(line, "/bin/sh", script.toString());
    return line;
  }

  /** The sandbox's second process, once the script has become the command. */
  static Optional<ProcessHandle> commandIn(Process bubblewrap, Path script) {
    return bubblewrap
        .children()
        .flatMap(ProcessHandle::children)
        .filter(process -> read(process, "status").lines().anyMatch(l -> l.matches("NSpid:.*\\s2")))
        .filter(process -> !read(process, "cmdline").contains(script.toString()))
        .findFirst();
  }

  private static String read(ProcessHandle process, String file) {
    try {
      return new String(Files.readAllBytes(Path.of("/proc/" + process.pid(), file)), UTF_8);
    } catch (IOException ended) {
      return "";
    }
  }

  private static Optional<String> failureOf(List<String> command) throws InterruptedException {
    try {
      Process trial = new ProcessBuilder(command).redirectErrorStream(true).start();
      String output = new String(trial.getInputStream().readAllBytes(), UTF_8).strip();
      return trial.waitFor() == 0
          ? Optional.empty()
          : Optional.of(output.isEmpty() ? command.get(0) + " failed" : output);
    } catch (IOException e) {
      return Optional.of(command.get(0) + " is not on PATH, or cannot be run");
    }
  }
}

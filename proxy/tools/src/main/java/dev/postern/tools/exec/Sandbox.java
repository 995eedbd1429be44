package dev.postern.tools.exec;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One run of one command, with the private folder that holds the proxy's socket. */
public final class Sandbox implements AutoCloseable {
  private static final int ENDED_BY_POSTERN = 125;

  private final Path folder;
  private final Path script;
  private volatile int earlySignal;
  private @Nullable Signals signals;

  public Sandbox() throws IOException {
    // Not TMPDIR: a socket's path must be short, and no other sandbox sees the host's /tmp.
    folder = Files.createTempDirectory(Path.of("/tmp"), "postern-exec-").toRealPath();
    script = folder.resolve("postern");
  }

  public Path socket() {
    return folder.resolve("proxy.sock");
  }

  /** Decides what the command will see. {@code homes} is where private homes are kept. */
  public SandboxFiles files(String program, Access access, ProtectedResources resources, Path homes)
      throws IOException, Misconfigured {
    return new SandboxFiles(program, access, resources, folder, homes);
  }

  /** Runs the command with {@link #socket} on its loopback port, and gives its exit status. */
  public int confined(
      List<String> command, SandboxFiles files, CommandEnvironment environment, SandboxPorts ports)
      throws IOException, InterruptedException {
    files.hints().forEach(line -> System.err.println("postern: " + line));
    boolean resetSignals = Bubblewrap.canResetSignals();
    Files.write(script, LaunchScript.bridged(command, ports, resetSignals));
    environment.set("HOME", SandboxFiles.home().toString());
    environment.set(
        "GIT_CONFIG_SYSTEM",
        Files.write(folder.resolve("gitconfig"), GitSettings.identity()).toString());
    Process process =
        start(
            Bubblewrap.commandLine(files.prepare(), script, resetSignals),
            environment,
            bubblewrap -> Bubblewrap.commandIn(bubblewrap, script));
    int status = await(process, files.guarded());
    files.guarded().afterRun().forEach(line -> System.err.println("postern: " + line));
    return status;
  }

  private int await(Process process, GuardedFiles guarded) throws InterruptedException {
    while (!process.waitFor(20, MILLISECONDS)) {
      Optional<Path> exposed = guarded.exposedSecret();
      if (exposed.isPresent()) {
        process.destroyForcibly().waitFor();
        System.err.println(
            "postern: ended the command: the secret "
                + exposed.get()
                + " is now a new file, in a folder that the command can read; keep it elsewhere");
        return ENDED_BY_POSTERN;
      }
    }
    return earlySignal == 0 ? process.exitValue() : 128 + earlySignal;
  }

  /** Only the environment is changed. */
  public int unconfined(List<String> command, CommandEnvironment environment)
      throws IOException, InterruptedException {
    Files.write(script, LaunchScript.direct(command));
    return start(
            List.of("/bin/sh", script.toString()),
            environment,
            shell -> Optional.of(shell.toHandle()))
        .waitFor();
  }

  @Override
  public void close() throws IOException {
    if (signals != null) {
      signals.stop();
    }
    for (Path file : HostPaths.list(folder)) {
      Files.deleteIfExists(file);
    }
    Files.deleteIfExists(folder);
  }

  private Process start(
      List<String> line,
      CommandEnvironment environment,
      Function<Process, Optional<ProcessHandle>> commandOf)
      throws IOException {
    // Applied before bubblewrap starts, since its own environment can be read from inside.
    ProcessBuilder builder = new ProcessBuilder(line).inheritIO();
    environment.applyTo(builder.environment());
    CompletableFuture<Process> started = new CompletableFuture<>();
    signals =
        Signals.catchAll(
            (toGroup, number) ->
                pass(number, toGroup, started.join(), commandOf.apply(started.join())));
    started.complete(builder.start());
    return started.join();
  }

  private void pass(int signal, boolean toGroup, Process process, Optional<ProcessHandle> command) {
    try {
      if (command.isEmpty() && process.isAlive() && !(toGroup && endsAtOnce(process))) {
        earlySignal = signal;
        process.destroyForcibly();
      } else if (command.isPresent() && !toGroup) {
        Signals.send(signal, command.get().pid());
      }
    } catch (IOException e) {
      process.destroyForcibly();
    }
  }

  /** If the signal has just killed the command, bubblewrap exits a moment later. */
  private static boolean endsAtOnce(Process process) {
    try {
      return process.waitFor(50, MILLISECONDS);
    } catch (InterruptedException e) {
      return false;
    }
  }
}

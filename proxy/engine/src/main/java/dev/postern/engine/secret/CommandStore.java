package dev.postern.engine.secret;

import dev.postern.core.policy.SecretRef;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Secrets that the programs of the operator's config print. */
public final class CommandStore implements SecretStore {
  private static final long POLL_MILLIS = 10;

  private final Map<String, List<String>> commands;
  private final MonotonicClock time;
  private final FetchPool threads;

  /** Each command is a program, by its absolute path if it was found, and its arguments. */
  public CommandStore(Map<String, List<String>> commands, SecretRuntime runtime) {
    this.commands = Map.copyOf(commands);
    this.time = runtime.time();
    this.threads = new FetchPool("postern-command", 16, runtime.deadline());
  }

  @Override
  public boolean holds(SecretRef ref) {
    return ref instanceof SecretRef.Command;
  }

  @Override
  public CompletableFuture<FetchedSecret> fetch(SecretRequest request) {
    SecretRef.Command ref = (SecretRef.Command) request.ref();
    return threads.start(
        () -> SecretParser.fromText(SecretValue.decode(run(ref.name())), ref.shape(), time));
  }

  /**
   * Covers every command, since a reload can start to use one. A sandbox that could change a
   * program would run code outside, and a path that an argument names may hold the secret.
   */
  @Override
  public Protection protection(List<SecretRef> refs) {
    List<Path> hidden = new ArrayList<>();
    List<Path> trusted = new ArrayList<>();
    for (List<String> words : commands.values()) {
      trusted.addAll(pathsAmong(words.subList(0, 1)));
      for (Path path : pathsAmong(words.subList(1, words.size()))) {
        if (Files.isRegularFile(path) || Files.isDirectory(path)) {
          hidden.add(path);
        } else if (!Files.exists(path)) {
          trusted.add(path);
        }
      }
    }
    return new Protection(List.of(), hidden, trusted, List.of());
  }

  @Override
  public void close() {
    threads.close();
  }

  private static List<Path> pathsAmong(List<String> words) {
    return words.stream()
        .map(word -> word.replaceFirst("^--[\\w-]+=", ""))
        .filter(word -> word.matches("/[^\\x00]+"))
        .map(Path::of)
        .toList();
  }

  private byte[] run(String name) throws SecretUnavailable {
    List<String> words = commands.get(name);
    if (words == null) {
      throw new SecretUnavailable("the config has no such entry under \"commands\"");
    }
    // A second search of PATH could find a program that a sandbox has put there since.
    if (!words.get(0).startsWith("/")) {
      throw new SecretUnavailable(words.get(0) + " was not on PATH when Postern started");
    }
    Process process;
    try {
      // Programs read settings from their working folder, so it must not be the sandbox's.
      process =
          new ProcessBuilder(words)
              .directory(new File("/"))
              .redirectInput(new File("/dev/null"))
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start();
    } catch (IOException e) {
      throw new SecretUnavailable(words.get(0) + " is missing, or is not executable");
    }
    try (InputStream out = process.getInputStream()) {
      return outputOf(process, out);
    } catch (IOException e) {
      throw new SecretUnavailable("its output cannot be read");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SecretUnavailable("it did not finish in time");
    } finally {
      List<ProcessHandle> children = process.descendants().toList();
      process.destroyForcibly();
      children.forEach(ProcessHandle::destroyForcibly);
    }
  }

  /** Polls, since a read cannot be interrupted, and a daemon may keep the pipe open for ever. */
  private static byte[] outputOf(Process process, InputStream out)
      throws IOException, InterruptedException, SecretUnavailable {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    for (boolean ended = false; !ended; ) {
      ended = process.waitFor(POLL_MILLIS, TimeUnit.MILLISECONDS);
      output.writeBytes(out.readNBytes(out.available()));
      if (output.size() > SecretValue.MAX_ENCODED_BYTES) {
        throw new SecretUnavailable("its output is longer than 64 KiB");
      }
    }
    if (process.exitValue() != 0) {
      throw new SecretUnavailable(
          "it exited with status " + process.exitValue() + "; run it by hand to see why");
    }
    return output.toByteArray();
  }
}

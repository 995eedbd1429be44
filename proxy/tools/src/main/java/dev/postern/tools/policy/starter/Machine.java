package dev.postern.tools.policy.starter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;

/**
 * The environment in which package tools are run, to ask for their settings.
 *
 * @param patience how long one command may take
 */
public record Machine(Map<String, String> environment, Path home, Path folder, Duration patience) {
  private static final int MAX_BYTES = 1 << 20;

  /** These keep tools from looking for updates, and from folding a URL over two lines. */
  private static final Map<String, String> QUIET =
      Map.of(
          "npm_config_update_notifier", "false",
          "COREPACK_ENABLE_NETWORK", "0",
          "PIP_DISABLE_PIP_VERSION_CHECK", "1",
          "GOTOOLCHAIN", "local",
          "COLUMNS", "2000");

  public static Machine current() {
    String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    return new Machine(
        System.getenv(), Path.of(home), Path.of("").toAbsolutePath(), Duration.ofSeconds(10));
  }

  /** The first of these names that is on PATH. */
  Path tool(String... names) throws Unknown {
    for (String name : names) {
      for (String entry : environment.getOrDefault("PATH", "").split(File.pathSeparator, -1)) {
        Path file = Path.of(entry, name);
        // A relative entry would run whatever the current project holds under that name.
        if (file.isAbsolute() && Files.isRegularFile(file) && Files.isExecutable(file)) {
          return file;
        }
      }
    }
    throw new Unknown(names[0] + " is not on PATH");
  }

  String ask(Path tool, String... arguments) throws Unknown {
    List<String> command = new ArrayList<>(List.of(arguments));
    command.add(0, tool.toString());
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.redirectError(ProcessBuilder.Redirect.DISCARD).environment().clear();
    builder.environment().putAll(environment);
    builder.environment().putAll(QUIET);
    String shown = "\"" + tool.getFileName() + " " + arguments[0] + "\"";
    try {
      return answer(builder.start(), shown);
    } catch (IOException | ExecutionException e) {
      throw new Unknown(shown + " could not be run");
    } catch (TimeoutException e) {
      throw new Unknown(shown + " did not answer in time");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new Unknown(shown + " was interrupted");
    }
  }

  /** Empty if there is no such file. */
  static byte[] settings(Path file) throws Unknown {
    if (!Files.isRegularFile(file)) {
      return new byte[0];
    }
    try (InputStream in = Files.newInputStream(file)) {
      return in.readNBytes(MAX_BYTES);
    } catch (IOException e) {
      throw new Unknown(file.getFileName() + " cannot be read");
    }
  }

  private String answer(Process process, String shown)
      throws IOException, ExecutionException, TimeoutException, InterruptedException, Unknown {
    long deadline = System.nanoTime() + patience.toNanos();
    try {
      process.getOutputStream().close();
      var output = new FutureTask<>(() -> process.getInputStream().readNBytes(MAX_BYTES));
      Thread reader = new Thread(output, "tool-output");
      reader.setDaemon(true);
      reader.start();
      byte[] bytes = output.get(patience.toNanos(), NANOSECONDS);
      if (!process.waitFor(deadline - System.nanoTime(), NANOSECONDS)) {
        throw new TimeoutException();
      }
      if (process.exitValue() != 0) {
        throw new Unknown(shown + " failed with status " + process.exitValue());
      }
      return new String(bytes, UTF_8);
    } finally {
      List<ProcessHandle> children = process.descendants().toList();
      process.toHandle().destroyForcibly();
      children.forEach(ProcessHandle::destroyForcibly);
    }
  }
}

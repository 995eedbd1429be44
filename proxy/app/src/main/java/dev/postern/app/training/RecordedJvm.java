package dev.postern.app.training;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.postern.app.cli.Main;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A second JVM, which runs Postern's commands one after another while it records what they use. */
public final class RecordedJvm implements AutoCloseable {
  private static final Pattern LISTENING = Pattern.compile("listening on 127.0.0.1:(\\d+) ");
  private static final int PATIENCE_SECONDS = 120;

  private final Process process;
  private final Path log;

  RecordedJvm(List<String> jvm, Path folder, Path log) throws IOException {
    this.log = log;
    ProcessBuilder builder = new ProcessBuilder(new ArrayList<>(jvm)).directory(folder.toFile());
    builder.command().add(RecordedJvm.class.getName());
    // So that it finds none of the user's secrets, settings or proxies.
    builder.environment().keySet().retainAll(Set.of("PATH", "LC_ALL"));
    builder.environment().put("HOME", folder.resolveSibling("home").toString());
    process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
  }

  /** The recorded side. It takes a command from each line of stdin, and ends when that does. */
  public static void main(String[] args) {
    Main.configure();
    new BufferedReader(new InputStreamReader(System.in, UTF_8))
        .lines()
        .forEach(RecordedJvm::execute);
    System.exit(0);
  }

  /** A command that may answer no has a question mark before it. */
  private static void execute(String line) {
    String[] words = line.replaceFirst("^\\? ", "").split(" ", -1);
    if (words[0].equals("run")) {
      new Thread(() -> Main.execute(words)).start();
    } else if (Main.execute(words) > (line.startsWith("?") ? 1 : 0)) {
      System.err.println("this command failed: " + line);
      System.exit(1);
    }
  }

  void run(String lines) throws IOException {
    process.getOutputStream().write((lines.strip() + "\n").getBytes(UTF_8));
    process.getOutputStream().flush();
  }

  int awaitPort() throws IOException, InterruptedException {
    for (int i = 0; i < PATIENCE_SECONDS * 20 && !process.waitFor(50, MILLISECONDS); i++) {
      Matcher line = LISTENING.matcher(output());
      if (line.find()) {
        return Integer.parseInt(line.group(1));
      }
    }
    throw new IOException("the proxy did not start: " + output());
  }

  /** Returns once the recording is written. */
  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    Process ended = process.onExit().completeOnTimeout(process, PATIENCE_SECONDS, SECONDS).join();
    if (ended.isAlive() || ended.exitValue() != 0) {
      List<String> lines = output().lines().toList();
      throw new IOException(
          String.join("\n", lines.subList(Math.max(0, lines.size() - 5), lines.size())));
    }
  }

  private String output() throws IOException {
    return new String(Files.readAllBytes(log), UTF_8);
  }
}

package dev.postern.cluster;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** Runs what an operator would type, in the checkout. */
final class Shell {
  /** What a script printed, on both streams. */
  record Result(int status, String output) {}

  private Shell() {}

  /** Fails the test unless every command of the script succeeds. */
  static String sh(String script) {
    Result result = attempt(script);
    assertThat(result.status()).as("%s%n%s", script, result.output()).isZero();
    return result.output().strip();
  }

  static String refused(String script) {
    Result result = attempt(script);
    assertThat(result.status()).as("%s%n%s", script, result.output()).isNotZero();
    return result.output();
  }

  static Result attempt(String script) {
    return unchecked(
        () -> {
          Process process =
              new ProcessBuilder("timeout", "900", "bash", "-eo", "pipefail", "-c", script)
                  .redirectErrorStream(true)
                  .start();
          process.getOutputStream().close();
          String output = new String(process.getInputStream().readAllBytes(), UTF_8);
          return new Result(process.waitFor(), output);
        });
  }

  static CompletableFuture<String> later(String script) {
    return CompletableFuture.supplyAsync(() -> sh(script), task -> new Thread(task).start());
  }

  /** Repeats the script until its output holds the text. Returns how many seconds that took. */
  static double until(String script, String text) {
    long start = System.nanoTime();
    eventually()
        .pollInterval(Duration.ofMillis(200))
        .untilAsserted(() -> assertThat(attempt(script).output()).as(script).contains(text));
    return (System.nanoTime() - start) / 1e9;
  }

  /** The start of a script that pipes this text into the rest. */
  static String pipe(String text) {
    return "printf %s '" + text.replace("'", "'\\''") + "' | ";
  }
}

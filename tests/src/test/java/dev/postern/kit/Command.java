package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** A program to run. It inherits only PATH, so no proxy or Vault setting of the caller leaks in. */
public final class Command {
  private final Lab lab;
  private final Path home;
  private final ProcessBuilder builder;
  private Path stdout;

  Command(Lab lab, Path program) {
    this.lab = lab;
    home = lab.folder();
    builder = new ProcessBuilder(program.toString()).directory(home.toFile());
    builder.environment().keySet().retainAll(Set.of("PATH"));
    env("HOME", home)
        .env("XDG_STATE_HOME", home)
        .env("JAVA_HOME", Tools.java().getParent().getParent());
    env("GIT_CONFIG_NOSYSTEM", 1).env("GIT_TERMINAL_PROMPT", 0);
  }

  public Command with(Object... arguments) {
    Arrays.stream(arguments).map(String::valueOf).forEach(builder.command()::add);
    return this;
  }

  /** Runs it under another program, such as nsenter. */
  public Command under(List<String> words) {
    builder.command().addAll(0, words);
    return this;
  }

  public Command env(String name, Object value) {
    builder.environment().put(name, String.valueOf(value));
    return this;
  }

  public Command in(Path folder) {
    builder.directory(folder.toFile());
    return this;
  }

  /** Sends stdout there, so that {@link Running#stdout} stays empty. */
  public Command stdoutTo(Path file) {
    stdout = file;
    return this;
  }

  public Running start() {
    Path output = lab.folder();
    Path out = unchecked(() -> Files.createFile(output.resolve("stdout")));
    Path err = output.resolve("stderr");
    builder.redirectOutput((stdout == null ? out : stdout).toFile()).redirectError(err.toFile());
    return lab.own(new Running(unchecked(builder::start), out, err));
  }

  /** Runs to the end, whatever the exit status. */
  public Running run() {
    Running running = start();
    unchecked(() -> running.process().getOutputStream().close());
    running.exitStatus();
    return running;
  }

  /** Runs to a successful end, and gives what it printed on stdout. */
  public String output() {
    Running done = run();
    assertThat(done.exitStatus()).as("%s: %s", builder.command(), done.stderr()).isZero();
    return done.stdout();
  }
}

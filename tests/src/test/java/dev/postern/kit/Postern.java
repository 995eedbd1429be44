package dev.postern.kit;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Matcher;
import java.util.stream.Stream;

/** A running proxy, as its operator sees it. */
public final class Postern implements AutoCloseable {
  private final Lab lab;
  private final Path home;
  private final Running running;
  private final int port;
  private final int adminPort;
  private final List<AutoCloseable> connections = new CopyOnWriteArrayList<>();

  Postern(Lab lab, Path home, Running running) {
    this.lab = lab;
    this.home = home;
    this.running = running;
    Matcher ready = running.awaitOutput("listening on \\S+:(\\d+) \\(admin \\S+:(\\d+)\\)");
    port = Integer.parseInt(ready.group(1));
    adminPort = Integer.parseInt(ready.group(2));
  }

  public int port() {
    return port;
  }

  public int adminPort() {
    return adminPort;
  }

  /** The port that the welcome gives for TLS, HTTPS, HTTP or DNS. */
  public int port(String kind) {
    return Integer.parseInt(running.awaitOutput("  " + kind + " +\\S+:(\\d+)").group(1));
  }

  public Running running() {
    return running;
  }

  /** A file beside the config, such as {@code state/ca.crt}. */
  public Path file(String name) {
    return home.resolve(name);
  }

  public Audit audit() {
    return new Audit(home);
  }

  public Sandbox sandbox() {
    return new Sandbox(lab, this, "127.0.0.1", null);
  }

  public Reply admin(String method, String path) {
    try (Wire wire = Wire.toLoopback(adminPort)) {
      return wire.send(method + " " + path + " HTTP/1.1\nHost: localhost\n\n").reply();
    }
  }

  /** Replaces the policy, and waits for the proxy's record of the load or of its failure. */
  @SuppressWarnings("AnnotateFormatMethod") // Tests assemble policies, so they are not constants.
  public JsonNode reload(String policy, Object... values) {
    Path next = lab.file("next", Setup.policyFile("test", policy.formatted(values)));
    return afterPolicyChange(
        () -> Files.move(next, file("policy.yaml"), StandardCopyOption.ATOMIC_MOVE));
  }

  public JsonNode afterPolicyChange(Steps.Step change) {
    int before = eventually().until(() -> audit().events("policy").size(), loads -> loads > 0);
    unchecked(change);
    return eventually()
        .until(() -> audit().events("policy"), loads -> loads.size() > before)
        .get(before);
  }

  /** Its output, its metrics, its state and its audit log. */
  public String everythingWritten() {
    StringBuilder all = new StringBuilder(admin("GET", "/metrics").body());
    stop();
    unchecked(
        () -> {
          try (Stream<Path> files = Files.walk(home)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
              all.append(Files.readString(file, ISO_8859_1));
            }
          }
        });
    return all + running.stdout() + running.stderr();
  }

  /** What is still reachable after a full collection. */
  public long liveHeapBytes() {
    String histogram =
        new Command(lab, Tools.java().resolveSibling("jcmd"))
            .with("-J-XX:TieredStopAtLevel=1", running.process().pid(), "GC.class_histogram")
            .output()
            .strip();
    return Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1));
  }

  public void closeClients() {
    connections.forEach(connection -> unchecked(connection::close));
    connections.clear();
  }

  /** Runs a diagnostic command in its JVM. */
  public String jcmd(Object... words) {
    return new Command(lab, Tools.java().resolveSibling("jcmd"))
        .with("-J-XX:TieredStopAtLevel=1", running.process().pid())
        .with(words)
        .output();
  }

  /** Replaces the policy file in one step, and does not wait. */
  public void swapPolicy(String rules) {
    unchecked(
        () ->
            Files.move(
                Files.writeString(file("policy.next"), Setup.policyFile("test", rules)),
                file("policy.yaml"),
                StandardCopyOption.ATOMIC_MOVE));
  }

  /** What {@code audit verify --json} says of these logs, given this proxy's key. */
  public JsonNode verify(List<Path> logs) {
    return Audit.parse(
        lab.jar("audit", "verify", "--json", "--key", file("state/audit.pub"))
            .with(logs.toArray())
            .run()
            .stdout());
  }

  /** Closes the clients' connections, sends SIGTERM and gives the exit status. */
  public int stop() {
    connections.forEach(connection -> unchecked(connection::close));
    running.terminate();
    return running.exitStatus();
  }

  <T extends AutoCloseable> T track(T connection) {
    connections.add(connection);
    return connection;
  }

  @Override
  public void close() {
    if (running.process().isAlive()) {
      revealLeaks();
      stop();
    }
    assertThat(running.stderr())
        .as("the proxy's stderr")
        .doesNotContain("LEAK:", "\tat ", "WARNING:");
  }

  /** Netty reports a lost buffer only at the first allocation after it has been collected. */
  private void revealLeaks() {
    connections.forEach(connection -> unchecked(connection::close));
    new Command(lab, Tools.java().resolveSibling("jcmd"))
        .with("-J-XX:TieredStopAtLevel=1", running.process().pid(), "GC.run")
        .output();
    admin("GET", "/healthz");
  }

  public Control control() {
    return new Control(lab, file("state"));
  }
}

package dev.postern.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/** A real Vault from PATH in dev mode, on loopback, with KV version 2 at {@code secret/}. */
public final class VaultServer implements AutoCloseable {
  private static final Duration TIMEOUT = Duration.ofMinutes(1);

  private final String program = Programs.require("vault").toString();
  private final String rootToken = "root-" + UUID.randomUUID();
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final Path folder;
  private final URI address;
  private final Process server;

  /** Plain HTTP, with {@code hcl} as further server configuration. */
  public static VaultServer start(Path folder, String hcl) throws IOException {
    return new VaultServer(folder, hcl, false);
  }

  /** HTTPS under the CA in {@link #caFile}. Set it up with {@link #run}. */
  public static VaultServer startWithTls(Path folder) throws IOException {
    return new VaultServer(folder, "", true);
  }

  private VaultServer(Path folder, String hcl, boolean tls) throws IOException {
    this.folder = folder;
    String listen = "127.0.0.1:" + ReservedPorts.next();
    address = URI.create((tls ? "https://" : "http://") + listen);
    // Clustering would also bind the next port up, which is not reserved.
    Path config =
        Files.writeString(folder.resolve("server.hcl"), "disable_clustering = true\n" + hcl);
    List<String> arguments = new ArrayList<>(List.of("server", "-config=" + config));
    arguments.addAll(tls ? List.of("-dev-tls", "-dev-tls-cert-dir=" + folder) : List.of("-dev"));
    arguments.add("-dev-no-store-token");
    arguments.add("-dev-root-token-id=" + rootToken);
    arguments.add("-dev-listen-address=" + listen);
    server = command(arguments).redirectOutput(folder.resolve("server.log").toFile()).start();
    // A class that fails while it is being set up may never close its server.
    Runtime.getRuntime().addShutdownHook(new Thread(server::destroyForcibly));
    await().atMost(TIMEOUT).until(() -> !server.isAlive() || log().contains("Root Token: "));
    if (!server.isAlive()) {
      throw new AssertionError("Vault did not start: " + log());
    }
  }

  public URI address() {
    return address;
  }

  public String rootToken() {
    return rootToken;
  }

  public Path caFile() {
    return folder.resolve("vault-ca.pem");
  }

  public String unsealKey() {
    return log().replaceFirst("(?s).*Unseal Key: (\\S+).*", "$1");
  }

  /** Calls the API at {@code path}, the part after {@code /v1/}. */
  public HttpResponse<String> call(String method, String path, String token, String body)
      throws IOException, InterruptedException {
    return http.send(
        HttpRequest.newBuilder(URI.create(address + "/v1/" + path))
            .header("X-Vault-Token", token)
            .timeout(TIMEOUT)
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            .build(),
        HttpResponse.BodyHandlers.ofString());
  }

  /** Runs the {@code vault} command as root, to a successful end. */
  public void run(List<String> arguments) throws IOException, InterruptedException {
    ProcessBuilder command = command(arguments);
    command.environment().put("VAULT_ADDR", address.toString());
    command.environment().put("VAULT_TOKEN", rootToken);
    if (address.getScheme().equals("https")) {
      command.environment().put("VAULT_CACERT", caFile().toString());
    }
    Process process = command.start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    if (process.waitFor() != 0) {
      throw new AssertionError("vault " + arguments + ": " + output);
    }
  }

  /** The command inherits only PATH, so no Vault setting of the caller leaks in. */
  private ProcessBuilder command(List<String> arguments) {
    ProcessBuilder command = new ProcessBuilder(program).redirectErrorStream(true);
    command.command().addAll(arguments);
    command.environment().keySet().retainAll(Set.of("PATH"));
    command.environment().put("HOME", folder.toString());
    return command;
  }

  private String log() {
    try {
      return new String(Files.readAllBytes(folder.resolve("server.log")), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    server.destroyForcibly().onExit().join();
  }
}

package dev.postern.engine.secret;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A Vault from PATH, its root's view of it, and a count of what it was asked. */
final class DevVault {
  private static final ObjectMapper JSON = new ObjectMapper();

  final URI address;
  private final HttpClient http = HttpClient.newHttpClient();
  private final Process server;
  private final Path audit;
  private final String unsealKey;

  DevVault(Path folder) throws Exception {
    String listen;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      listen = "127.0.0.1:" + free.getLocalPort();
    }
    address = URI.create("http://" + listen);
    audit = folder.resolve("audit.log");
    Path output = folder.resolve("server.log");
    ProcessBuilder command =
        new ProcessBuilder(
            "vault",
            "server",
            "-dev",
            "-dev-root-token-id=root",
            "-dev-no-store-token",
            "-dev-listen-address=" + listen);
    command.environment().keySet().retainAll(List.of("PATH"));
    command.environment().put("HOME", folder.toString());
    try {
      server = command.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    } catch (IOException e) {
      assumeTrue("true".equals(System.getenv("CI")), "vault is not on PATH");
      throw e;
    }
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> Files.readString(output).contains("Root Token"));
    unsealKey = Files.readString(output).replaceFirst("(?s).*Unseal Key: (\\S+).*", "$1");
    post(
        "sys/audit/file", Map.of("type", "file", "options", Map.of("file_path", audit.toString())));
  }

  JsonNode post(String path, Map<String, ?> body) throws Exception {
    HttpResponse<String> answer = send("POST", path, "root", body);
    assertThat(answer.statusCode()).as("%s: %s", path, answer.body()).isIn(200, 204);
    return JSON.readTree(answer.body());
  }

  void delete(String path) throws Exception {
    assertThat(send("DELETE", path, "root", Map.of()).statusCode()).isEqualTo(204);
  }

  boolean accepts(String token) throws Exception {
    return send("GET", "auth/token/lookup-self", token, Map.of()).statusCode() == 200;
  }

  int countUnder(String path) throws Exception {
    return JSON.readTree(send("LIST", path, "root", Map.of()).body()).at("/data/keys").size();
  }

  /** How many requests so far had a path that starts like this. */
  long requests(String path) throws IOException {
    return Files.readAllLines(audit).stream()
        .filter(line -> line.endsWith("\"type\":\"request\"}"))
        .filter(line -> line.contains("\"path\":\"" + path))
        .count();
  }

  void seal() throws Exception {
    post("sys/seal", Map.of());
  }

  void unseal() throws Exception {
    post("sys/unseal", Map.of("key", unsealKey));
  }

  void stop() throws InterruptedException {
    server.destroyForcibly().waitFor();
  }

  private HttpResponse<String> send(String method, String path, String token, Map<String, ?> body)
      throws Exception {
    return http.send(
        HttpRequest.newBuilder(address.resolve("/v1/" + path))
            .header("X-Vault-Token", token)
            .method(method, HttpRequest.BodyPublishers.ofString(JSON.writeValueAsString(body)))
            .build(),
        HttpResponse.BodyHandlers.ofString());
  }
}

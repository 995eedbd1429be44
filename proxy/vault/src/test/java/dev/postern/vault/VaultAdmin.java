package dev.postern.vault;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.postern.testkit.VaultServer;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Root's view of a {@link VaultServer}, with a count of the requests that it got. */
final class VaultAdmin {
  private static final ObjectMapper JSON = new ObjectMapper();

  final URI address;
  private final VaultServer server;
  private final Path audit;

  VaultAdmin(Path folder) throws Exception {
    server = VaultServer.start(folder, "");
    address = server.address();
    audit = folder.resolve("audit.log");
    post(
        "sys/audit/file", Map.of("type", "file", "options", Map.of("file_path", audit.toString())));
  }

  JsonNode post(String path, Map<String, ?> body) throws Exception {
    HttpResponse<String> answer = send("POST", path, server.rootToken(), body);
    assertThat(answer.statusCode()).as("%s: %s", path, answer.body()).isIn(200, 204);
    return JSON.readTree(answer.body());
  }

  void delete(String path) throws Exception {
    assertThat(send("DELETE", path, server.rootToken(), Map.of()).statusCode()).isEqualTo(204);
  }

  boolean accepts(String token) throws Exception {
    return send("GET", "auth/token/lookup-self", token, Map.of()).statusCode() == 200;
  }

  int countUnder(String path) throws Exception {
    return JSON.readTree(send("LIST", path, server.rootToken(), Map.of()).body())
        .at("/data/keys")
        .size();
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
    post("sys/unseal", Map.of("key", server.unsealKey()));
  }

  void stop() {
    server.close();
  }

  private HttpResponse<String> send(String method, String path, String token, Map<String, ?> body)
      throws Exception {
    return server.call(method, path, token, JSON.writeValueAsString(body));
  }
}

package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** The control API of one {@code postern run}, and the commands that call it. */
public record Control(Lab lab, Path state) {
  /** The status and the JSON of an answer. */
  public record Answer(int status, JsonNode json) {
    public String text(String field) {
      return json.path(field).asText();
    }
  }

  public Command command(Object... words) {
    return lab.jar(words).with("--state-dir", state);
  }

  /** Far faster than a command. The body may use single quotes. */
  public Answer call(String method, String target, String body) {
    String head =
        "%s /v1/%s HTTP/1.1\r\nHost: postern\r\nContent-Length: %d\r\n\r\n"
            .formatted(method, target, body.length());
    return unchecked(
        () -> {
          // A relative path is short enough for a socket's address, wherever the checkout is.
          Path socket = Path.of("").toAbsolutePath().relativize(state.resolve("control.sock"));
          try (SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
            Channels.newOutputStream(channel)
                .write((head + body.replace('\'', '"')).getBytes(UTF_8));
            String reply = new String(Channels.newInputStream(channel).readAllBytes(), UTF_8);
            return new Answer(
                Integer.parseInt(reply.substring(9, 12)),
                Audit.parse(reply.substring(reply.indexOf("\r\n\r\n"))));
          }
        });
  }

  /** A change that must succeed. */
  public Answer change(String method, String target, String body) {
    Answer answer = call(method, target, body);
    assertThat(answer.status()).as("%s", answer.json()).isBetween(200, 201);
    return answer;
  }

  public List<JsonNode> list(String what) {
    return call("GET", what, "").json().valueStream().toList();
  }

  /** {@code more} are further fields, each after a comma. */
  public Answer tryGrant(Reply denial, String more) {
    return call(
        "POST", "grants", "{'request': '" + denial.header("Postern-Request-Id") + "'" + more + "}");
  }

  /** Gives the grant's id. */
  public String grant(Reply denial, String more) {
    Answer answer = tryGrant(denial, more);
    assertThat(answer.status()).as("%s", answer.json()).isEqualTo(201);
    return answer.text("id");
  }

  /** Makes a temporary client under the policy {@code test}, and gives its password. */
  public String client(String name, String ttl) {
    return change(
            "POST", "clients", "{'policy': 'test', 'name': '%s', 'ttl': '%s'}".formatted(name, ttl))
        .text("password");
  }

  /** Waits for the pending approval whose URL ends so, with its client there or gone. */
  public JsonNode pending(String urlEnding, boolean waiting) {
    return Steps.eventually()
        .until(
            () ->
                list("approvals").stream()
                    .filter(
                        held ->
                            held.get("url").asText().endsWith(urlEnding)
                                && held.get("waiting").asBoolean() == waiting)
                    .findFirst(),
            Optional::isPresent)
        .orElseThrow();
  }

  public void approve(JsonNode held) {
    change("POST", "approvals/" + held.get("id").asText() + "/approve", "");
  }

  public void reject(JsonNode held, String reason) {
    change(
        "POST", "approvals/" + held.get("id").asText() + "/reject", "{'reason': '" + reason + "'}");
  }
}

package dev.postern.tools.audit.review;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.engine.audit.Tokens;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One request, as the log tells it. A sandbox chose much of this text: escape it wherever it goes.
 *
 * @param name the client's name, once it was identified
 * @param decision {@code allow}, {@code deny}, {@code would_deny} or {@code error}
 * @param open whether the log has only its start, so that its status and bytes are not known
 * @param interrupted whether the proxy died under it, and the next start wrote its record
 */
public record Entry(
    Instant time,
    String id,
    @Nullable String name,
    String address,
    @Nullable String namespace,
    @Nullable String template,
    @Nullable String claim,
    @Nullable String sandbox,
    @Nullable String run,
    @Nullable String command,
    @Nullable String policy,
    String decision,
    @Nullable String reason,
    @Nullable String rule,
    @Nullable String method,
    @Nullable String scheme,
    @Nullable String host,
    @Nullable Integer port,
    @Nullable String path,
    @Nullable Integer status,
    @Nullable String credential,
    @Nullable String grant,
    @Nullable String approval,
    List<String> refs,
    List<String> operations,
    List<String> operationTypes,
    @Nullable String model,
    @Nullable Tokens tokens,
    List<String> foreign,
    @Nullable String foreignAction,
    int scrubbed,
    long bytesUp,
    long bytesDown,
    long durationMs,
    boolean complete,
    boolean truncated,
    boolean tunnel,
    boolean open,
    boolean interrupted) {

  /** The client's name, or else its address. */
  public String client() {
    return name != null ? name : address;
  }

  /** How far the request got: open, interrupted, complete or incomplete. */
  public String state() {
    return open ? "open" : interrupted ? "interrupted" : complete ? "complete" : "incomplete";
  }

  static Entry of(Logged record) {
    JsonNode json = record.json();
    JsonNode client = json.path("client");
    return new Entry(
        record.time(),
        json.path("id").asText(""),
        text(client, "name"),
        client.path("address").asText(""),
        text(client, "namespace"),
        text(client, "template"),
        text(client, "claim"),
        text(client, "sandbox"),
        text(client, "run"),
        text(client, "command"),
        text(json, "policy"),
        json.path("decision").asText(""),
        text(json, "reason"),
        text(json, "rule"),
        text(json, "method"),
        text(json, "scheme"),
        text(json, "host"),
        number(json, "port"),
        text(json, "path"),
        number(json, "status"),
        text(json, "credential"),
        text(json, "grant"),
        text(json, "approval"),
        texts(json, "refs"),
        texts(json, "operations"),
        texts(json, "operation_types"),
        text(json, "model"),
        json.has("tokens_in")
            ? new Tokens(
                json.path("tokens_in").asLong(),
                json.path("tokens_out").asLong(),
                json.path("tokens_estimated").asBoolean())
            : null,
        texts(json, "foreign"),
        text(json, "foreign_action"),
        json.path("scrubbed").asInt(),
        json.path("bytes_up").asLong(),
        json.path("bytes_down").asLong(),
        json.path("duration_ms").asLong(),
        json.path("complete").asBoolean(),
        json.path("truncated").asBoolean(),
        json.path("tunnel").asBoolean(),
        record.event().equals("start"),
        json.path("interrupted").asBoolean());
  }

  private static @Nullable String text(JsonNode json, String field) {
    return json.path(field).textValue();
  }

  private static @Nullable Integer number(JsonNode json, String field) {
    return json.hasNonNull(field) ? json.path(field).asInt() : null;
  }

  private static List<String> texts(JsonNode json, String field) {
    return json.path(field).valueStream().map(JsonNode::asText).toList();
  }
}

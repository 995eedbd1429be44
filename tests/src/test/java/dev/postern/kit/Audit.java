package dev.postern.kit;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Reads a proxy's audit log, rotated files included. */
public final class Audit {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Path folder;

  Audit(Path folder) {
    this.folder = folder;
  }

  public static JsonNode parse(String json) {
    return unchecked(() -> JSON.readTree(json));
  }

  public List<Path> files() {
    return unchecked(
        () -> {
          try (Stream<Path> files = Files.list(folder)) {
            return files
                .filter(file -> file.getFileName().toString().matches("audit.*jsonl.*"))
                .toList();
          }
        });
  }

  /** Whole lines only: the last one may still be on its way. */
  public List<String> lines() {
    return files().stream()
        .map(file -> unchecked(() -> new String(Files.readAllBytes(file), UTF_8)))
        .map(text -> text.substring(0, text.lastIndexOf('\n') + 1).lines().toList())
        .filter(lines -> !lines.isEmpty())
        .sorted(
            java.util.Comparator.comparingLong(lines -> parse(lines.get(0)).path("seq").asLong()))
        .flatMap(List::stream)
        .toList();
  }

  public List<JsonNode> events(String event) {
    return lines().stream()
        .filter(line -> line.contains(",\"prev\":\"") && line.endsWith("}")) // Not a torn one.
        .map(Audit::parse)
        .filter(line -> line.path("event").asText().equals(event))
        .toList();
  }

  /** Waits for the one {@code request} record with this path. */
  public JsonNode request(String path) {
    return only("path", path);
  }

  /** Waits for the one {@code request} record of a refusal. */
  public JsonNode request(Reply refusal) {
    return only("id", refusal.header("Postern-Request-Id"));
  }

  private JsonNode only(String field, String value) {
    List<JsonNode> found =
        eventually()
            .alias("a record with " + field + " " + value)
            .until(
                () ->
                    events("request").stream()
                        .filter(line -> line.path(field).asText().equals(value))
                        .toList(),
                lines -> !lines.isEmpty());
    assertThat(found).hasSize(1);
    return found.get(0);
  }
}

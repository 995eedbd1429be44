package dev.postern.tools.audit.review;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A record of any event. */
record Logged(String text, JsonNode json, Instant time) {
  private static final Set<String> EVENTS =
      Set.of(
          "request", "start", "policy", "checkpoint", "outage", "reopened", "recovered", "control");
  private static final JsonMapper JSON =
      JsonMapper.builder().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS).build();

  /** Null for a line that is something else. */
  static @Nullable Logged parse(String text) {
    JsonNode json = tree(text);
    if (json == null || json.path("v").asInt() != 1 || !json.path("event").isTextual()) {
      return null;
    }
    try {
      Instant time = time(json.path("time").asText());
      int year = time.atOffset(ZoneOffset.UTC).getYear();
      return year < 0 || year > 9999 ? null : new Logged(text, json, time);
    } catch (DateTimeException e) {
      return null;
    }
  }

  /** Null unless the text is one JSON object. */
  static @Nullable JsonNode tree(String text) {
    try {
      return text.startsWith("{") ? JSON.readTree(text) : null;
    } catch (JsonProcessingException e) {
      return null;
    }
  }

  /** Tools that rewrite times may put a space for the T, or leave the colon out of an offset. */
  private static Instant time(String text) {
    return Instant.parse(
        text.endsWith("Z")
            ? text.replace(' ', 'T')
            : text.replace(' ', 'T').replaceFirst("([+-]\\d\\d)(\\d\\d)$", "$1:$2"));
  }

  boolean isOfKnownEvent() {
    return EVENTS.contains(event());
  }

  String event() {
    return json.path("event").asText();
  }

  String chain() {
    return json.path("chain").asText();
  }

  /** How many records the proxy says here that it could not write. */
  long lostRecords() {
    return event().equals("recovered") ? Math.max(0, json.path("lost_records").asLong()) : 0;
  }

  long seq() {
    return json.path("seq").asLong();
  }
}

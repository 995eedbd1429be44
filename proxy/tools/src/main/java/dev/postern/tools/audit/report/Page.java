package dev.postern.tools.audit.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.google.common.hash.Hashing;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Joins markup, style, script and data. The log's text goes into one inert JSON block only. */
final class Page {
  private static final Pattern SLOT = Pattern.compile("\\{\\{(\\w+)}}");
  private static final JsonMapper JSON =
      JsonMapper.builder()
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
          .build();

  private Page() {}

  static String of(Object data) {
    String style = resource("report.css");
    String script = resource("report.js");
    Map<String, String> slots =
        Map.of(
            "style", style,
            "styleHash", hash(style),
            "script", script,
            "scriptHash", hash(script),
            "data", json(data));
    // One pass, so that a slot's name inside the data is never filled.
    return SLOT.matcher(resource("report.html"))
        .replaceAll(
            slot -> Matcher.quoteReplacement(Objects.requireNonNull(slots.get(slot.group(1)))));
  }

  /** ASCII with no less-than sign, so that nothing in it can end its script element. */
  static String json(Object value) {
    try {
      return JSON.writeValueAsString(value).replace("<", "\\u003c");
    } catch (JsonProcessingException e) {
      throw new IllegalStateException(e);
    }
  }

  /** With line ends as a browser hashes them, however the source was checked out. */
  private static String resource(String name) {
    try (InputStream in = Objects.requireNonNull(Page.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8).replace("\r\n", "\n");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String hash(String source) {
    byte[] digest = Hashing.sha256().hashString(source, UTF_8).asBytes();
    return "sha256-" + Base64.getEncoder().encodeToString(digest);
  }
}

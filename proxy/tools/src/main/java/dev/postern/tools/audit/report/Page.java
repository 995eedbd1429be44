package dev.postern.tools.audit.report;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.google.common.hash.Hashing;
import com.google.common.io.Resources;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The one page of the report and the console. A log's text goes into inert blocks of data only, and
 * the content security policy lets nothing run but the page's own script.
 */
public final class Page {
  private static final Pattern SLOT = Pattern.compile("\\{\\{(\\w+)}}");
  private static final String END = "</script>\n</body>\n</html>\n";
  private static final JsonMapper JSON =
      JsonMapper.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

  /** Each uses only those before it, so that they can be joined with their imports left out. */
  private static final List<String> MODULES =
      List.of(
          "dom", "records", "filter", "table", "chart", "cells", "detail", "views", "live", "main");

  private Page() {}

  /** The page with no data. It asks the server that it came from. */
  public static String console() {
    return begin("Postern console", "'self'", "null") + END;
  }

  /** Each of {@code parts} is gzipped JSON Lines. */
  static void writeReport(Object facts, List<byte[]> parts, OutputStream out) throws IOException {
    out.write(begin("Postern audit report", "'none'", json(facts)).getBytes(UTF_8));
    for (byte[] part : parts) {
      out.write(Base64.getEncoder().encode(part));
      out.write('\n');
    }
    out.write(END.getBytes(US_ASCII));
  }

  /** The markup ends inside the element that holds the records. */
  private static String begin(String title, String connect, String facts) {
    String style = resource("page.css");
    String script =
        MODULES.stream()
            .map(name -> resource(name + ".js").replaceAll("(?m)^import [^;]*;\n", ""))
            .collect(joining());
    Map<String, String> slots =
        Map.of(
            "title", title,
            "connect", connect,
            "style", style,
            "styleHash", hash(style),
            "script", script,
            "scriptHash", hash(script),
            "facts", facts);
    String markup = resource("page.html");
    // One pass, so that a slot's name inside the data is never filled.
    return SLOT.matcher(markup.substring(0, markup.lastIndexOf(END)))
        .replaceAll(
            slot -> Matcher.quoteReplacement(Objects.requireNonNull(slots.get(slot.group(1)))));
  }

  /** ASCII with no less-than sign, so that nothing in it can end its script element. */
  private static String json(Object value) {
    try {
      return JSON.writeValueAsString(value).replace("<", "\\u003c");
    } catch (JsonProcessingException e) {
      throw new IllegalStateException(e);
    }
  }

  /** With line ends as a browser hashes them, however the source was checked out. */
  private static String resource(String name) {
    try {
      return Resources.toString(Resources.getResource(Page.class, name), UTF_8)
          .replace("\r\n", "\n");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String hash(String source) {
    byte[] digest = Hashing.sha256().hashString(source, UTF_8).asBytes();
    return "sha256-" + Base64.getEncoder().encodeToString(digest);
  }
}

package dev.postern.tools.audit.review;

import static dev.postern.tools.audit.review.Lines.MAX_LENGTH;
import static dev.postern.tools.audit.review.Lines.RECORD_START;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.tools.audit.review.Lines.Line;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Undoes what log collectors do to the proxy's stdout: drops their prefixes and JSON envelopes, and
 * joins the pieces of a line that the container runtime split.
 */
final class Unwrapper {
  /** Where containerd and Docker split a line. */
  private static final int PIECE = 16 << 10;

  private static final int MAX_UNFINISHED = 64;

  /**
   * What kubectl, Compose and a CRI runtime put first. Any other text may be a diagnostic that
   * quotes a sandbox, so a record is never looked for behind it.
   */
  private static final Pattern PREFIX =
      Pattern.compile(
          "(?<container>\\[[^\\]\\s]+/[^\\]\\s]+] |[\\w.-]++ ++\\| )?"
              + "(?:(?<time>\\d{4}-\\d\\d-\\d\\dT[\\d:.]+(?:Z|[+-][\\d:]+) )"
              + "(?:stdout (?<tag>[PF])(?::\\S*+)?(?: |$))?)?");

  /** The pieces so far, and the line to give instead if the rest never comes. */
  private record Unfinished(String pieces, Line instead) {}

  private final Map<String, Unfinished> byContainer = new LinkedHashMap<>();

  /** Gives {@code out} the lines that this one completes. */
  void add(long number, String raw, Consumer<Line> out) {
    String text = raw.startsWith("\uFEFF") ? raw.substring(1) : raw;
    if (text.startsWith("{")) {
      unwrap("", new Line(number, text, raw), out);
      return;
    }
    Matcher prefix = PREFIX.matcher(text);
    text = text.substring(prefix.lookingAt() ? prefix.end() : 0);
    String container = Objects.toString(prefix.group("container"), "");
    if (prefix.group("tag") != null) {
      piece(container, new Line(number, text, raw), prefix.group("tag").equals("F"), out);
      return;
    }
    String time = prefix.group("time");
    // `docker logs --timestamps` repeats a line's time before each of its pieces.
    for (int at = PIECE; time != null && text.startsWith(time, at); at += PIECE) {
      text = text.substring(0, at) + text.substring(at + time.length());
    }
    unwrap(container, new Line(number, text, raw), out);
  }

  /** At the end of the input, what is unfinished is torn. */
  void finish(Consumer<Line> out) {
    byContainer.values().forEach(unfinished -> out.accept(unfinished.instead));
    byContainer.clear();
  }

  /** Docker's json-file driver ends only a line's last piece with the line feed. */
  private void unwrap(String container, Line line, Consumer<Line> out) {
    String text = line.text();
    JsonNode envelope =
        !text.startsWith(RECORD_START) && text.contains("\"log\"") ? Logged.tree(text) : null;
    if (envelope == null || !envelope.path("log").isTextual() || envelope.has("event")) {
      mixed(container, line, out);
    } else if (envelope.path("stream").asText("stdout").equals("stdout")) {
      String piece = envelope.path("log").asText();
      piece(container, line.with(piece), piece.endsWith("\n"), out);
    } else {
      out.accept(line);
    }
  }

  private void piece(String container, Line line, boolean last, Consumer<Line> out) {
    // Quotes in strings are escaped, so a sandbox cannot spell the start of a record.
    if (line.text().startsWith(RECORD_START)) {
      giveUp(container, out);
    }
    Unfinished before = byContainer.remove(container);
    Line joined = before == null ? line : line.with(before.pieces + line.text());
    if (last || joined.text().length() >= MAX_LENGTH) {
      out.accept(joined);
    } else {
      hold(container, new Unfinished(joined.text(), joined), out);
    }
  }

  /**
   * {@code kubectl logs} joins the pieces itself, but mixes the streams: a diagnostic written
   * between two pieces ends the line, and the rest of the record comes on a later one.
   */
  private void mixed(String container, Line line, Consumer<Line> out) {
    String text = line.text();
    if (text.startsWith(RECORD_START) || (!text.isEmpty() && RECORD_START.startsWith(text))) {
      giveUp(container, out);
    }
    Unfinished before = byContainer.get(container);
    if (before == null) {
      if (text.length() >= PIECE && text.startsWith(RECORD_START) && !endsRecord(text)) {
        hold(container, new Unfinished(wholePieces(text), line), out);
      } else {
        out.accept(line);
      }
    } else if (endsRecord(before.pieces + text) && Logged.tree(before.pieces + text) != null) {
      byContainer.remove(container);
      out.accept(line.with(before.pieces + text));
    } else {
      if (before.pieces.length() < MAX_LENGTH) {
        byContainer.put(
            container, new Unfinished(before.pieces + wholePieces(text), before.instead));
      }
      out.accept(line);
    }
  }

  private void hold(String container, Unfinished unfinished, Consumer<Line> out) {
    byContainer.put(container, unfinished);
    if (byContainer.size() > MAX_UNFINISHED) {
      giveUp(byContainer.keySet().iterator().next(), out);
    }
  }

  private void giveUp(String container, Consumer<Line> out) {
    Unfinished unfinished = byContainer.remove(container);
    if (unfinished != null) {
      out.accept(unfinished.instead);
    }
  }

  private static String wholePieces(String text) {
    return text.substring(0, text.length() / PIECE * PIECE);
  }

  private static boolean endsRecord(String text) {
    return Link.END.matcher(text).find();
  }
}

package dev.postern.tools.audit.review;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Sha256;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What verifying needs of a line that has exactly the form that Postern writes. */
record Link(
    Source source,
    long line,
    String chain,
    long seq,
    String time,
    String event,
    String prev,
    String hash) {
  static final String NOTHING = sha256("");

  /** Also fits a line that was cut after its chain's id. */
  static final Pattern CHAIN =
      Pattern.compile("\\{\"v\":1,\"chain\":\"([0-9a-f]{32})(?:\",\"seq\":(\\d{1,18}),)?");

  static final Pattern END =
      Pattern.compile(",\"prev\":\"([0-9a-f]{64})\"(?:,\"sig\":\"[^\"]+\")?}");

  private static final Pattern HEAD =
      Pattern.compile(
          "\\{\"v\":1,\"chain\":\"([0-9a-f]{32})\",\"seq\":([1-9]\\d{0,17}),\"time\":\"([^\"]{0,40})\",\"event\":\"([^\"]{0,40})\"");

  static @Nullable Link parse(Source source, long line, String text) {
    Matcher head = HEAD.matcher(text);
    int prev = text.lastIndexOf(",\"prev\":\"");
    if (prev < 0 || !head.lookingAt()) {
      return null;
    }
    Matcher end = END.matcher(text).region(prev, text.length());
    return end.matches()
        ? new Link(
            source,
            line,
            head.group(1),
            Long.parseLong(head.group(2)),
            head.group(3),
            head.group(4),
            end.group(1),
            sha256(text))
        : null;
  }

  static String sha256(String text) {
    return Sha256.hex(text.getBytes(UTF_8));
  }

  boolean follows(Link other) {
    return seq == other.seq + 1 && prev.equals(other.hash);
  }

  String place() {
    return source.name() + ":" + line;
  }

  Finding finding(String kind, String message) {
    return finding(kind, seq, message);
  }

  /** A finding at this line about another record of the chain. */
  Finding finding(String kind, long otherSeq, String message) {
    return new Finding(kind, source, line, chain, otherSeq, message);
  }
}

package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.orNull;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.PathPattern;
import dev.postern.core.net.RequestPath;
import dev.postern.core.refusal.Refused;
import java.util.regex.Pattern;

/** Input: a path pattern, a line feed, and a request target. */
public final class PathTarget {

  private static final Pattern DOT_SEGMENT =
      Pattern.compile("(?i)(/|\\\\|%2f|%5c)(\\.|%2e|%252e){1,2}(/|\\\\|;|%2f|%5c|\\z)");

  private PathTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws Refused {
    String[] lines = new String(input, ISO_8859_1).split("\n", 2);
    PathPattern pattern =
        orNull(() -> PathPattern.parse(new String(lines[0].getBytes(ISO_8859_1), UTF_8)));
    RequestPath path = orNull(() -> RequestPath.parse(lines[lines.length - 1]));
    if (path == null) {
      return;
    }
    same(RequestPath.parse(path.raw()).raw(), path.raw(), "a path reads back");
    check(
        path.hasDotSegments() || !DOT_SEGMENT.matcher(path.raw()).find(),
        "each dot segment is found");
    check(PathPattern.parse("/**").matchesEveryReading(path), "/** allows every path");
    if (pattern == null) {
      return;
    }
    boolean denies = pattern.matchesAnyReading(path);
    check(denies || !pattern.matchesEveryReading(path), "what a pattern allows, it denies");
    PathPattern itself = orNull(() -> PathPattern.parse(path.raw()));
    if (itself != null && path.raw().chars().allMatch(c -> c < 0x80)) {
      check(itself.matchesAnyReading(path), "a path denies itself");
    }
  }
}

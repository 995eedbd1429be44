package dev.postern.core.net;

import dev.postern.core.refusal.Refused;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A path in which {@code *} stands for part of one segment and {@code **} for any number of
 * segments. Matching costs at most the path's length times the pattern's, for each reading.
 */
public final class PathPattern {
  /** No path holds a NUL, so a decoded {@code %2A} cannot be taken for a wildcard. */
  static final char STAR = 0;

  static final String ANY_SEGMENTS = "" + STAR + STAR;

  /** The pattern's segments: as written, under each {@link PathReading}, and for denying. */
  private record Forms(
      boolean plain, List<String> segments, List<List<String>> readings, List<List<String>> loose) {
    static Forms of(String text) {
      String marked = encoded(text).replace('*', STAR);
      boolean plain = PathText.isPlain(marked);
      List<String> segments = PathText.segments(marked);
      List<List<String>> readings =
          plain
              ? Collections.nCopies(PathReading.ALL.size(), segments)
              : PathReading.readAll(marked);
      List<List<String>> loose = new ArrayList<>();
      RequestPath.addLoose(loose, segments);
      for (int i = 0; !plain && i < readings.size(); i++) {
        if (PathReading.ALL.get(i).dropsNothing()) {
          RequestPath.addLoose(loose, readings.get(i));
        }
      }
      return new Forms(plain, segments, readings, loose);
    }
  }

  private final String text;

  /** Ten times the size of the text, so made on use and kept only until a collection. */
  private volatile @Nullable WeakReference<Forms> cachedForms;

  private PathPattern(String text) {
    this.text = text;
  }

  /** Spaces and Unicode stand for their percent-encoded UTF-8. */
  public static PathPattern parse(String text) throws Refused {
    if (!text.startsWith("/")) {
      throw Refused.badRequest("A path must start with a slash.");
    }
    if (text.contains("?")) {
      throw Refused.badRequest("The query is not part of the path; remove it.");
    }
    if (text.contains("//")) {
      throw Refused.badRequest("A path may not hold two slashes in a row.");
    }
    if (text.contains("{") || text.contains("}")) {
      throw Refused.badRequest("Braces have no meaning in a path; use * for any one segment.");
    }
    for (String segment : PathText.segments(text)) {
      if (segment.contains("**") && !segment.equals("**")) {
        throw Refused.badRequest("** must be a whole segment, as in /docs/**.");
      }
    }
    // What no request may hold, no pattern may.
    RequestPath path = RequestPath.parse(encoded(text));
    if (path.hasDotSegments()) {
      throw Refused.badRequest("The path holds a dot segment (. or ..); write the resolved path.");
    }
    if (!path.escaped().equals(path.raw())) {
      throw Refused.badRequest(
          "The path holds a % without two hexadecimal digits; write it as %25.");
    }
    return new PathPattern(text);
  }

  private static String encoded(String text) {
    return PathText.canonical(PathText.bytes(text));
  }

  private Forms forms() {
    WeakReference<Forms> cached = cachedForms;
    Forms forms = cached == null ? null : cached.get();
    if (forms == null) {
      forms = Forms.of(text);
      cachedForms = new WeakReference<>(forms);
    }
    return forms;
  }

  /** What {@link #matchesAnyReading} compares. Indexing a pattern does not count as using it. */
  List<List<String>> looseReadings() {
    return Forms.of(text).loose();
  }

  /** For what nobody decodes, such as a git ref. */
  public boolean matchesAsSent(RequestPath path) {
    return !path.hasDotSegments() && matches(forms().segments(), path.segments(), false);
  }

  /** For allowing: the path matches as it was sent, and however a server reads it. */
  public boolean matchesEveryReading(RequestPath path) {
    if (path.hasDotSegments()) {
      return text.endsWith("/**") && matchesEveryReading(path.anchor());
    }
    if (!matchesAsSent(path)) {
      return false;
    }
    Forms forms = forms();
    for (int i = 0; !(forms.plain() && path.isPlain()) && i < forms.readings().size(); i++) {
      if (!matches(forms.readings().get(i), path.reading(i), false)) {
        return false;
      }
    }
    return true;
  }

  /** For denying: some server could take the path for one that matches. */
  public boolean matchesAnyReading(RequestPath path) {
    List<List<String>> loose = forms().loose();
    DotSegments dots = path.dotSegments();
    for (List<String> reading : path.looseReadings()) {
      for (List<String> pattern : loose) {
        if (dots == null ? matches(pattern, reading, true) : mayResolveTo(pattern, reading, dots)) {
          return true;
        }
      }
    }
    return false;
  }

  /** Whether the path could match once it has lost any of the segments that are not certain. */
  private static boolean mayResolveTo(List<String> pattern, List<String> path, DotSegments dots) {
    int certain = Math.min(dots.anchorDepth(), path.size());
    int at = 0;
    for (String wanted : pattern) {
      if (wanted.equals(ANY_SEGMENTS)) {
        certain = 0;
        continue;
      }
      while (at >= certain && at < path.size() && !mayBe(wanted, path.get(at))) {
        at++;
      }
      if (at == path.size() || !mayBe(wanted, path.get(at++))) {
        return false;
      }
    }
    if (dots.keepsLast() && !path.isEmpty()) {
      String last = path.get(path.size() - 1);
      return at >= certain && !pattern.isEmpty() && mayBe(pattern.get(pattern.size() - 1), last);
    }
    return at >= certain;
  }

  /** With an earlier {@code ?} resolved away, a later one can be what ends the path. */
  private static boolean mayBe(String pattern, String segment) {
    String cut = PathText.before(segment, "?#");
    return segmentMatches(pattern, segment, true)
        || (cut.length() < segment.length()
            && segmentMatches(pattern, String.join("", PathText.tidy(List.of(cut))), true));
  }

  /** Only the latest {@code **} is ever retried, which keeps this from being exponential. */
  private static boolean matches(List<String> pattern, List<String> path, boolean starTakesEmpty) {
    int next = 0;
    int at = 0;
    int retryNext = -1;
    int retryAt = 0;
    while (at < path.size()) {
      if (next < pattern.size() && pattern.get(next).equals(ANY_SEGMENTS)) {
        if (++next == pattern.size()) {
          return true;
        }
        retryNext = next;
        retryAt = at;
      } else if (next < pattern.size()
          && segmentMatches(pattern.get(next), path.get(at), starTakesEmpty)) {
        next++;
        at++;
      } else if (retryNext >= 0) {
        next = retryNext;
        at = ++retryAt;
      } else {
        return false;
      }
    }
    while (next < pattern.size() && pattern.get(next).equals(ANY_SEGMENTS)) {
      next++;
    }
    return next == pattern.size();
  }

  private static boolean segmentMatches(String pattern, String segment, boolean starTakesEmpty) {
    if (segment.isEmpty() && !starTakesEmpty) {
      // A server that merges slashes would move the later segments up.
      return pattern.isEmpty();
    }
    int next = 0;
    int at = 0;
    int retryNext = -1;
    int retryAt = 0;
    while (at < segment.length()) {
      if (next < pattern.length() && pattern.charAt(next) == STAR) {
        retryNext = ++next;
        retryAt = at;
      } else if (next < pattern.length() && pattern.charAt(next) == segment.charAt(at)) {
        next++;
        at++;
      } else if (retryNext >= 0) {
        next = retryNext;
        at = ++retryAt;
      } else {
        return false;
      }
    }
    while (next < pattern.length() && pattern.charAt(next) == STAR) {
      next++;
    }
    return next == pattern.length();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof PathPattern pattern && text.equals(pattern.text);
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  @Override
  public String toString() {
    return text;
  }

  /** The pattern for one parsed path. Null if it has none: patterns cannot escape a star. */
  public static @Nullable String literal(String path) {
    if (path.contains("//")) {
      return null;
    }
    StringBuilder pattern = new StringBuilder(path.length());
    for (int i = 0; i < path.length(); i++) {
      char c = path.charAt(i);
      if (c == '*' || c == '{' || c == '}') {
        return null;
      } else if (c > '~') {
        pattern.append("%%%02X".formatted((int) c));
      } else {
        pattern.append(c);
      }
    }
    return pattern.toString();
  }
}

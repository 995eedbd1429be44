package dev.postern.core.net;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One way in which a server, or a chain of them, may split a path into segments.
 *
 * @param paramsFirst drops {@code ;params} before decoding, as servlet containers do
 * @param decodings how often it decodes before splitting; with none, it decodes each segment after
 * @param backslash takes a backslash for a slash
 * @param cut what it drops after decoding
 */
record PathReading(boolean paramsFirst, int decodings, boolean backslash, Cut cut) {
  enum Cut {
    NOTHING,
    PARAMS,
    /** A decoded {@code ?} or {@code #} ends the path when it is parsed again. */
    QUERY,
    QUERY_AND_PARAMS,
    FROM_SEMICOLON
  }

  static final List<PathReading> ALL = all();

  private static List<PathReading> all() {
    List<PathReading> all = new ArrayList<>();
    for (int decodings = 0; decodings <= PathText.MAX_DECODINGS; decodings++) {
      for (Cut cut : Cut.values()) {
        for (int flags = 0; flags < 4; flags++) {
          all.add(new PathReading((flags & 1) != 0, decodings, (flags & 2) != 0, cut));
        }
      }
    }
    return List.copyOf(all);
  }

  boolean dropsNothing() {
    return !paramsFirst && cut == Cut.NOTHING;
  }

  /** What in a path makes servers differ. Without it, the steps that concern it cannot matter. */
  private record Hazards(int decodings, boolean params, boolean cuts, boolean backslashes) {
    static Hazards of(String path) {
      String decoded = PathText.decode(path, 1);
      int decodings = 1;
      while (decodings < PathText.MAX_DECODINGS && decoded.indexOf('%') >= 0) {
        String next = PathText.decode(decoded, 1);
        if (next.equals(decoded)) {
          break;
        }
        decoded = next;
        decodings++;
      }
      String text = PathText.unicode(decoded);
      boolean params = text.indexOf(';') >= 0;
      boolean cuts = params || text.indexOf('?') >= 0 || text.indexOf('#') >= 0;
      return new Hazards(decodings, params, cuts, text.indexOf('\\') >= 0);
    }

    PathReading simplest(PathReading reading) {
      return new PathReading(
          reading.paramsFirst && params,
          Math.min(reading.decodings, decodings),
          reading.backslash && backslashes,
          cuts ? reading.cut : Cut.NOTHING);
    }
  }

  /** How many readings {@link #readAll} has to make. */
  static int count(String path) {
    Hazards hazards = Hazards.of(path);
    int count = 0;
    for (PathReading reading : ALL) {
      count += hazards.simplest(reading).equals(reading) ? 1 : 0;
    }
    return count;
  }

  /** The path's segments under each of {@link #ALL}. Steps that cannot matter are not repeated. */
  static List<List<String>> readAll(String path) {
    Hazards hazards = Hazards.of(path);
    List<List<String>> readings = new ArrayList<>(ALL.size());
    Map<PathReading, List<String>> done = new HashMap<>();
    for (PathReading reading : ALL) {
      readings.add(done.computeIfAbsent(hazards.simplest(reading), key -> key.read(path)));
    }
    return readings;
  }

  private List<String> read(String path) {
    String text = paramsFirst ? PathText.withoutParams(path) : path;
    if (decodings > 0) {
      text = PathText.unicode(PathText.decode(text, decodings));
    }
    if (backslash) {
      text = text.replace('\\', '/');
    }
    List<String> segments =
        PathText.segments(
            switch (cut) {
              case NOTHING -> text;
              case PARAMS -> PathText.withoutParams(text);
              case QUERY -> PathText.before(text, "?#");
              case QUERY_AND_PARAMS -> PathText.withoutParams(PathText.before(text, "?#"));
              case FROM_SEMICOLON -> PathText.before(text, ";?#");
            });
    if (decodings == 0) {
      segments.replaceAll(segment -> PathText.unicode(PathText.decode(segment, 1)));
    }
    return segments;
  }
}

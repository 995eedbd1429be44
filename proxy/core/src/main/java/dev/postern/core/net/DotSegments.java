package dev.postern.core.net;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What is certain about a path with {@code .} or {@code ..} segments. An object store takes them
 * for names, a web server resolves them, and a chain of servers may resolve them between any two
 * decodings. The results are too many to list, but each one only lacks some of the segments.
 *
 * @param anchor the start of the path, as sent, that no {@code ..} can reach
 * @param anchorDepth the least number of segments that any server finds in the anchor
 * @param keepsLast whether every server keeps the path's last segment
 */
record DotSegments(String anchor, int anchorDepth, boolean keepsLast) {
  /** Null if no reading has a dot segment. */
  static @Nullable DotSegments in(String path) {
    if (PathText.isPlain(path) && !path.contains("/.")) {
      return null;
    }
    List<String> segments = PathText.segments(path);
    // Where each segment starts that a later ".." could remove. Only what is surely one counts.
    int[] starts = new int[segments.size()];
    int depth = 0;
    int anchorEnd = path.length();
    int anchorDepth = Integer.MAX_VALUE;
    boolean keepsLast = false;
    int start = 0;
    for (String segment : segments) {
      String decoded = PathText.unicode(PathText.decode(segment, PathText.MAX_DECODINGS));
      List<String> pieces = PathText.segments("/" + decoded.replace('\\', '/'));
      int depthBefore = depth;
      if (dots(pieces.get(0)) < 0) {
        starts[depth++] = start;
      }
      for (String piece : pieces) {
        int dots = dots(piece);
        if (dots == 1 || dots == 2) {
          depth = dots == 2 ? Math.max(0, depth - 1) : depth;
          int reach = dots == 1 || depth >= depthBefore ? start : starts[depth];
          anchorEnd = Math.min(anchorEnd, dots == 2 && depth == 0 ? 0 : reach);
          anchorDepth = Math.min(anchorDepth, Math.min(depth, depthBefore));
        }
      }
      keepsLast = dots(pieces.get(pieces.size() - 1)) < 0;
      start += 1 + segment.length();
    }
    if (anchorDepth == Integer.MAX_VALUE) {
      return null;
    }
    String whole = PathText.unicode(PathText.decode(path, PathText.MAX_DECODINGS));
    return new DotSegments(
        anchorEnd == 0 ? "/" : path.substring(0, anchorEnd),
        anchorDepth,
        keepsLast && PathText.before(whole, ";?#").equals(whole));
  }

  /** How many dots the piece holds beside what a server may drop, or -1 if it holds a name. */
  private static int dots(String piece) {
    int dots = 0;
    for (char c : PathText.before(piece, ";?#").toCharArray()) {
      if (c == '.') {
        dots++;
      } else if (c > ' ' && c != '%' && c != '\uFFFD') {
        return -1;
      }
    }
    return dots;
  }
}

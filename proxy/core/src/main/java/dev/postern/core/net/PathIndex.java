package dev.postern.core.net;

import static dev.postern.core.net.PathPattern.STAR;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.function.IntConsumer;

/**
 * Finds the few patterns among thousands that may match a path. It misses none that matches under
 * any reading, and may give some that do not, so the caller still asks each pattern.
 *
 * <p>Each loose reading of a pattern is one key, in which a star stands for any text. The sorted
 * keys serve as a trie: a node is the range of keys that share a prefix.
 */
public final class PathIndex {
  private static final int END = -1;

  private record Entry(String key, int owner) {}

  /** The keys from {@code from} up to {@code to}, which agree before {@code depth}. */
  private record Node(int from, int to, int depth) {}

  /** A node just after a star, which may end anywhere in the path from {@code at} on. */
  private record AfterStar(Node node, int at) {}

  private final String[] keys;
  private final int[] owners;

  /** Each list is known by its position. An empty one stands for every path. */
  public PathIndex(List<List<PathPattern>> lists) {
    List<Entry> entries = new ArrayList<>();
    for (int owner = 0; owner < lists.size(); owner++) {
      if (lists.get(owner).isEmpty()) {
        entries.add(new Entry(String.valueOf(STAR), owner));
      }
      for (PathPattern pattern : lists.get(owner)) {
        for (List<String> reading : pattern.looseReadings()) {
          entries.add(new Entry(key(reading), owner));
        }
      }
    }
    entries.sort(Comparator.comparing(Entry::key));
    keys = entries.stream().map(Entry::key).toArray(String[]::new);
    owners = entries.stream().mapToInt(Entry::owner).toArray();
  }

  /** About how many bytes of an index the pattern takes. */
  public static long footprint(PathPattern pattern) {
    return pattern.looseReadings().stream().mapToLong(reading -> 52 + key(reading).length()).sum();
  }

  /** Gives the position of each list that may match, in no order and perhaps more than once. */
  public void candidates(RequestPath path, IntConsumer found) {
    if (path.hasDotSegments()) {
      Arrays.stream(owners).forEach(found);
      return;
    }
    for (List<String> reading : path.looseReadings()) {
      new Search(key(reading), found).run();
    }
  }

  /** A segment has both its slashes, so that {@code **} can stand for no segment at all. */
  private static String key(List<String> segments) {
    StringBuilder key = new StringBuilder();
    for (String segment : segments) {
      if (segment.equals(PathPattern.ANY_SEGMENTS)) {
        key.append(STAR);
      } else {
        key.append('/').append(segment).append('/');
      }
    }
    return key.toString();
  }

  /** The first key in the range whose character at {@code depth} is {@code wanted} or later. */
  private int firstAtLeast(int wanted, int from, int to, int depth) {
    if (from == to || charAt(from, depth) >= wanted) {
      return from;
    }
    if (charAt(to - 1, depth) < wanted) {
      return to;
    }
    int low = from;
    int high = to - 1;
    while (high - low > 1) {
      int middle = (low + high) >>> 1;
      if (charAt(middle, depth) < wanted) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return high;
  }

  private int charAt(int key, int depth) {
    return depth < keys[key].length() ? keys[key].charAt(depth) : END;
  }

  /** Each star is tried once, from the first place that reaches it: later places add nothing. */
  private final class Search {
    private final String path;
    private final IntConsumer found;
    private final Set<Node> reached = new HashSet<>();
    private final Queue<AfterStar> waiting = new ArrayDeque<>();

    Search(String path, IntConsumer found) {
      this.path = path;
      this.found = found;
    }

    void run() {
      descend(new Node(0, keys.length, 0), 0);
      for (AfterStar star = waiting.poll(); star != null; star = waiting.poll()) {
        Node node = star.node();
        boolean allEndHere = charAt(node.to() - 1, node.depth()) == END;
        for (int at = allEndHere ? path.length() : star.at(); at <= path.length(); at++) {
          descend(node, at);
        }
      }
    }

    /** Follows the path's characters down from the node, and notes each star on the way. */
    private void descend(Node node, int start) {
      int from = node.from();
      int to = node.to();
      for (int at = start, depth = node.depth(); from < to; at++, depth++) {
        int stars = firstAtLeast(STAR, from, to, depth);
        int literals = firstAtLeast(STAR + 1, stars, to, depth);
        if (stars < literals) {
          Node afterStar = new Node(stars, literals, depth + 1);
          if (reached.add(afterStar)) {
            waiting.add(new AfterStar(afterStar, at));
          }
        }
        if (at == path.length()) {
          for (int ended = from; ended < stars; ended++) {
            found.accept(owners[ended]);
          }
          return;
        }
        from = firstAtLeast(path.charAt(at), literals, to, depth);
        to = firstAtLeast(path.charAt(at) + 1, from, to, depth);
      }
    }
  }
}

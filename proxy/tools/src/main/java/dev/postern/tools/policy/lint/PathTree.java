package dev.postern.tools.policy.lint;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Path patterns by segment, so that finding those which cover another does not compare every pair.
 * It may miss a cover, but reports none that is not one.
 */
final class PathTree<T> {
  private static final String ANY_SEGMENTS = "**";

  private record Visit(PathTree<?> node, int at) {}

  private final Map<String, PathTree<T>> children = new HashMap<>();

  /** The children with a star inside, by the text before it. */
  private final Map<String, List<String>> globs = new HashMap<>();

  private final List<T> values = new ArrayList<>(0);

  void add(String pattern, T value) {
    PathTree<T> node = this;
    for (String segment : segments(pattern)) {
      if (segment.contains("*")
          && !segment.equals(ANY_SEGMENTS)
          && !node.children.containsKey(segment)) {
        node.globs
            .computeIfAbsent(
                segment.substring(0, segment.indexOf('*')), unused -> new ArrayList<>())
            .add(segment);
      }
      node = node.children.computeIfAbsent(segment, unused -> new PathTree<>());
    }
    node.values.add(value);
  }

  /** Gives the values, in the order added, of each pattern that matches all that this one does. */
  void covering(String pattern, Consumer<List<T>> found) {
    walk(segments(pattern), 0, new HashSet<>(), found);
  }

  private void walk(List<String> path, int at, Set<Visit> seen, Consumer<List<T>> found) {
    if (!seen.add(new Visit(this, at))) {
      return;
    }
    PathTree<T> any = children.get(ANY_SEGMENTS);
    for (int next = at; any != null && next <= path.size(); next++) {
      any.walk(path, next, seen, found);
    }
    if (at == path.size()) {
      found.accept(values);
      return;
    }
    String segment = path.get(at);
    PathTree<T> same = children.get(segment);
    if (same != null) {
      same.walk(path, at + 1, seen, found);
    }
    boolean mayMatch = !globs.isEmpty() && isOneSegment(segment);
    for (int end = 0; mayMatch && end <= segment.length(); end++) {
      for (String glob : globs.getOrDefault(segment.substring(0, end), List.of())) {
        PathTree<T> child = covers(glob, segment) ? children.get(glob) : null;
        if (child != null) {
          child.walk(path, at + 1, seen, found);
        }
      }
    }
  }

  /** Under every reading: a server may split or drop what is encoded or follows a semicolon. */
  private static boolean isOneSegment(String segment) {
    return !segment.isEmpty()
        && !segment.equals(ANY_SEGMENTS)
        && segment.chars().noneMatch(c -> c == '%' || c == ';' || c == '\\');
  }

  /** A star in {@code segment} is matched only by a star. */
  private static boolean covers(String glob, String segment) {
    int star = glob.indexOf('*');
    if (!segment.regionMatches(0, glob, 0, star)) {
      return false;
    }
    int at = star;
    for (int next = glob.indexOf('*', star + 1); next >= 0; next = glob.indexOf('*', star + 1)) {
      at = segment.indexOf(glob.substring(star + 1, next), at);
      if (at < 0) {
        return false;
      }
      at += next - star - 1;
      star = next;
    }
    int tail = glob.length() - star - 1;
    return segment.length() - tail >= at
        && segment.regionMatches(segment.length() - tail, glob, star + 1, tail);
  }

  private static List<String> segments(String pattern) {
    return List.of(pattern.substring(1).split("/", -1));
  }
}

package dev.postern.tools.policy.advice;

import static java.util.Objects.requireNonNull;

import dev.postern.core.net.PathPattern;
import dev.postern.core.net.RequestPath;
import dev.postern.core.refusal.Refused;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The paths of one method on one host, folded into patterns as they come, so that it stays small.
 */
final class PathTree {
  /** A pattern, how many requests it stands for, and the path of one of them. */
  record Seen(String pattern, long count, String sample) {
    boolean isWildcard() {
      return pattern.contains("*");
    }
  }

  private static final int MANY_IDS = 3;
  private static final int MANY_FILES = 8;
  private static final int MANY_FOLDERS = 25;
  private static final int MANY_PATTERNS = 40;
  private static final int NODE_BYTES = 200;
  private static final int FOLD_BYTES = 512 << 10;
  private static final String ONE = "*";
  private static final String ANY = "**";
  private static final Pattern ID =
      Pattern.compile(
          "\\d+|(sha\\d+:)?\\p{XDigit}{12,}|\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
  private static final Pattern PLAIN = Pattern.compile("[^%;\\\\]+");

  private static final class Node {
    final Map<String, Node> children = new TreeMap<>();
    long count;
    String sample = "";
    boolean isId;
    boolean fitsStar;

    /** Whether its star child stands for names, and not only for ids. */
    boolean starTakesNames;
  }

  private final boolean foldsNames;
  private final Node root = new Node();
  private long bytes;
  private long foldAt = FOLD_BYTES;

  /** Without {@code foldsNames} only ids are folded, since a name can be somebody else's. */
  PathTree(boolean foldsNames) {
    this.foldsNames = foldsNames;
  }

  /** Roughly the memory that it holds. */
  long bytes() {
    return bytes;
  }

  /**
   * Takes a {@link RuleDraft#literal} path. False if no pattern has it and the tree may not grow.
   */
  boolean add(String literal, boolean mayGrow) {
    List<Node> trail = new ArrayList<>();
    Node node = root;
    boolean grew = false;
    String[] segments = literal.substring(1).split("/", -1);
    for (String segment : segments) {
      if (node.children.containsKey(ANY)) {
        break;
      }
      trail.add(node);
      Node next = childFor(node, segment, trail.size() == segments.length);
      if (next == null) {
        if (!mayGrow) {
          return false;
        }
        next = new Node();
        next.isId = ID.matcher(segment).matches();
        next.fitsStar = fitsStar(segment);
        node.children.put(segment, next);
        bytes += NODE_BYTES + segment.length();
        grew = true;
      }
      node = next;
    }
    node = node.children.getOrDefault(ANY, node);
    if (node.count == 0) {
      if (!mayGrow) {
        return false;
      }
      node.sample = literal;
      bytes += literal.length();
    }
    node.count++;
    for (int i = trail.size() - 1; grew && i >= 0; i--) {
      foldSiblings(trail.get(i));
    }
    if (bytes > foldAt) {
      foldPrefixes(root);
      bytes = weigh(root);
      foldAt = Math.max(FOLD_BYTES, bytes * 2);
    }
    return true;
  }

  List<Seen> patterns() {
    foldPrefixes(root);
    List<Seen> all = new ArrayList<>();
    collect(root, "", all);
    return all;
  }

  private static @Nullable Node childFor(Node node, String segment, boolean last) {
    Node named = node.children.get(segment);
    Node star = node.children.get(ONE);
    if (named != null || star == null) {
      return named;
    }
    boolean takesNames = node.starTakesNames || (last && star.count > 0);
    return ID.matcher(segment).matches() || (takesNames && fitsStar(segment)) ? star : null;
  }

  /** A star does not match an empty segment, nor one that a server may split, as {@code a%2Fb}. */
  private static boolean fitsStar(String segment) {
    try {
      return PLAIN.matcher(segment).matches()
          || PathPattern.parse("/*/end")
              .matchesEveryReading(RequestPath.parse("/" + segment + "/end"));
    } catch (Refused malformed) {
      return false;
    }
  }

  private void foldSiblings(Node node) {
    // A node this wide holds what would not fold, and scanning it for each path would be quadratic.
    if (node.children.size() > 4 * MANY_FOLDERS) {
      return;
    }
    boolean starred = node.children.containsKey(ONE);
    fold(node, starred ? 1 : MANY_IDS, child -> child.isId);
    if (foldsNames) {
      fold(node, MANY_FILES, PathTree::isFile);
      node.starTakesNames |= fold(node, MANY_FOLDERS, child -> child.fitsStar);
    }
  }

  private static boolean isFile(Node node) {
    return node.fitsStar && node.children.isEmpty();
  }

  private boolean fold(Node node, int many, Predicate<Node> alike) {
    List<String> names =
        node.children.entrySet().stream()
            .filter(child -> alike.test(child.getValue()))
            .map(Map.Entry::getKey)
            .toList();
    if (names.size() < many) {
      return false;
    }
    Node star = node.children.computeIfAbsent(ONE, unused -> new Node());
    for (String name : names) {
      merge(star, requireNonNull(node.children.remove(name)));
    }
    return true;
  }

  private void merge(Node into, Node from) {
    absorb(into, from);
    into.starTakesNames |= from.starTakesNames;
    from.children.forEach(
        (name, child) -> {
          Node twin = into.children.putIfAbsent(name, child);
          if (twin != null) {
            merge(twin, child);
          }
        });
    if (into.children.containsKey(ANY)) {
      flatten(into);
    } else {
      foldSiblings(into);
    }
  }

  /** Gives the number of patterns that are left below the node. */
  private int foldPrefixes(Node node) {
    Node star = node.children.get(ONE);
    if (star != null && star.count > 0) {
      // The star's pattern already matches these.
      fold(node, 1, PathTree::isFile);
    }
    int patterns = node.count > 0 ? 1 : 0;
    for (Node child : node.children.values()) {
      patterns += foldPrefixes(child);
    }
    if (foldsNames && patterns > MANY_PATTERNS) {
      flatten(node);
      return 1;
    }
    return patterns;
  }

  private static void flatten(Node node) {
    Node all = new Node();
    gather(all, node);
    node.count = 0;
    node.children.clear();
    node.children.put(ANY, all);
  }

  private static void gather(Node into, Node from) {
    absorb(into, from);
    from.children.values().forEach(child -> gather(into, child));
  }

  private static void absorb(Node into, Node from) {
    if (into.count == 0) {
      into.sample = from.sample;
    }
    into.count += from.count;
  }

  private static long weigh(Node node) {
    long total = (long) NODE_BYTES + node.sample.length();
    for (Map.Entry<String, Node> child : node.children.entrySet()) {
      total += child.getKey().length() + weigh(child.getValue());
    }
    return total;
  }

  private static void collect(Node node, String pattern, List<Seen> all) {
    if (node.count > 0) {
      all.add(new Seen(pattern, node.count, node.sample));
    }
    node.children.forEach((name, child) -> collect(child, pattern + "/" + name, all));
  }
}

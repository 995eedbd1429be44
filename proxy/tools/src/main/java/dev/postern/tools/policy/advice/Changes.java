package dev.postern.tools.policy.advice;

import static java.util.Objects.requireNonNullElse;

import dev.postern.tools.audit.review.Entry;
import dev.postern.tools.audit.review.Printable;
import dev.postern.tools.policy.advice.Replay.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What a replay found. The totals are exact, and the groups that show them are bounded. */
public final class Changes {
  private static final int MAX_GROUPS_OF_A_KIND = 2_000;
  private static final int MAX_PATHS = 3;
  private static final int MAX_SHOWN = 200;

  private record Key(String policy, String host, int port, String method, String was, String now) {}

  private static final class Group {
    final Key key;
    final Set<String> paths = new LinkedHashSet<>();
    long count;

    Group(Key key) {
      this.key = key;
    }
  }

  private final Map<Kind, Map<Key, Group>> groups = new EnumMap<>(Kind.class);
  private final Map<Kind, Long> totals = new EnumMap<>(Kind.class);
  private final Map<String, Long> notReplayed = new TreeMap<>();
  private long replayed;
  private long unchanged;
  private long notListed;

  void add(Entry entry, Comparison comparison) {
    if (comparison instanceof Comparison.Unknown unknown) {
      notReplayed.merge(unknown.why(), 1L, Long::sum);
      return;
    }
    replayed++;
    if (!(comparison instanceof Comparison.Changed changed)) {
      unchanged++;
      return;
    }
    totals.merge(changed.kind(), 1L, Long::sum);
    Key key =
        new Key(
            shown(requireNonNullElse(entry.policy(), "")),
            requireNonNullElse(entry.host(), ""),
            requireNonNullElse(entry.port(), 0),
            shown(requireNonNullElse(entry.method(), "")),
            shown(changed.was()),
            changed.now());
    Map<Key, Group> ofKind = groups.computeIfAbsent(changed.kind(), unused -> new HashMap<>());
    Group group =
        ofKind.size() < MAX_GROUPS_OF_A_KIND
            ? ofKind.computeIfAbsent(key, Group::new)
            : ofKind.get(key);
    if (group == null) {
      notListed++;
      return;
    }
    group.count++;
    if (group.paths.size() < MAX_PATHS) {
      group.paths.add(shown(requireNonNullElse(entry.path(), "")));
    }
  }

  /** No change, and not merely because no request could be replayed. */
  public boolean isClean() {
    return replayed == unchanged && (replayed > 0 || notReplayed.isEmpty());
  }

  public Map<String, Object> json() {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("replayed", replayed);
    json.put("unchanged", unchanged);
    List<Map<String, Object>> changes = new ArrayList<>();
    for (Kind kind : Kind.values()) {
      json.put(kind.code(), totals.getOrDefault(kind, 0L));
      for (Group group : largestFirst(kind)) {
        Map<String, Object> change = new LinkedHashMap<>();
        change.put("change", kind.code());
        change.put("policy", Printable.of(group.key.policy()));
        change.put("host", Printable.of(group.key.host()));
        change.put("port", group.key.port());
        change.put("method", Printable.of(group.key.method()));
        change.put("was", Printable.of(group.key.was()));
        change.put("now", Printable.of(group.key.now()));
        change.put("count", group.count);
        change.put("paths", group.paths.stream().map(Printable::of).toList());
        changes.add(change);
      }
    }
    json.put("changes", changes);
    json.put("not_listed", notListed);
    json.put("not_replayed", notReplayed);
    return json;
  }

  /** Safe for a terminal. */
  public List<String> lines() {
    List<String> lines = new ArrayList<>();
    boolean severalPolicies =
        groups.values().stream()
                .flatMap(ofKind -> ofKind.keySet().stream())
                .map(Key::policy)
                .distinct()
                .count()
            > 1;
    totals.forEach(
        (kind, total) -> {
          lines.add(kind.title + ": " + total);
          largestFirst(kind).forEach(group -> describe(group, severalPolicies, lines));
          lines.add("");
        });
    if (notListed > 0) {
      lines.add("Counted but not listed: " + notListed + ". Narrow the input, as with --host.");
    }
    notReplayed.forEach((why, count) -> lines.add("Not replayed: " + count + ", " + why + "."));
    String found = replayed == unchanged ? "no change" : (replayed - unchanged) + " would change";
    lines.add(
        replayed == 0 ? "No request was replayed." : "Replayed " + replayed + ": " + found + ".");
    return lines.stream().map(Printable::of).toList();
  }

  private static void describe(Group group, boolean withPolicy, List<String> lines) {
    Key key = group.key;
    String host = key.host().contains(":") ? "[" + key.host() + "]" : key.host();
    String policy = withPolicy ? "  (policy " + key.policy() + ")" : "";
    lines.add(
        "%8s  %s %s:%s  %s -> %s%s"
            .formatted(group.count, key.method, host, key.port, key.was, key.now, policy));
    group.paths.forEach(path -> lines.add(" ".repeat(12) + path));
  }

  private List<Group> largestFirst(Kind kind) {
    return groups.getOrDefault(kind, Map.of()).values().stream()
        .sorted(
            Comparator.<Group>comparingLong(group -> -group.count)
                .thenComparing(group -> group.key.toString()))
        .toList();
  }

  private static String shown(String text) {
    return text.length() > MAX_SHOWN ? text.substring(0, MAX_SHOWN) + "..." : text;
  }
}

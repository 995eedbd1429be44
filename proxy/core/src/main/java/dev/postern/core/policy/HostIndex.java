package dev.postern.core.policy;

import dev.postern.core.net.Host;
import dev.postern.core.net.PathIndex;
import dev.postern.core.net.RequestPath;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds a host's rules with one look-up for each label, however many other hosts have rules, and
 * among them those that can bear on a path. Every list is in the order written.
 */
final class HostIndex<R> {
  private static final int MAX_UNINDEXED = 8;

  /**
   * The positions of the rules with one host pattern.
   *
   * @param representatives the first rule of each {@link Kind}; with no {@code paths}, every rule
   */
  private record Group(
      List<Integer> all, List<Integer> representatives, @Nullable PathIndex paths) {}

  /** All that a decision asks of a rule whose paths do not match. The method is empty for all. */
  private record Kind(int port, String method, boolean marked) {}

  private final List<R> rules;
  private final Map<String, Group> exact = new HashMap<>();
  private final Map<String, Group> below = new HashMap<>();

  /** By host alone: each of a host's rules is a candidate for every path. */
  HostIndex(List<R> rules, Function<R, Selector> selector) {
    this.rules = List.copyOf(rules);
    for (int i = 0; i < rules.size(); i++) {
      HostPattern pattern = selector.apply(rules.get(i)).host();
      (pattern.wildcard() ? below : exact)
          .computeIfAbsent(pattern.host().name(), name -> emptyGroup())
          .all()
          .add(i);
    }
  }

  /** By path too. Rules that are {@code marked} get representatives of their own. */
  HostIndex(List<R> rules, Function<R, Selector> selector, Predicate<R> marked) {
    this(rules, selector);
    for (Map<String, Group> groups : List.of(exact, below)) {
      groups.replaceAll(
          (name, group) ->
              group.all().size() <= MAX_UNINDEXED ? group : indexed(group.all(), selector, marked));
    }
  }

  List<R> rules() {
    return rules;
  }

  /** The rules that name the host, on any port. */
  List<R> find(Host host) {
    return collect(host, (group, found) -> group.all().forEach(found::accept));
  }

  /** At least the host's first rule for each port and method, both marked and not. */
  List<R> representatives(Host host) {
    return collect(host, (group, found) -> group.representatives().forEach(found::accept));
  }

  /** The {@link #representatives}, and each of the host's rules that any reading may match. */
  List<R> candidates(Host host, RequestPath path) {
    return collect(
        host,
        (group, found) -> {
          group.representatives().forEach(found::accept);
          if (group.paths() != null) {
            group.paths().candidates(path, member -> found.accept(group.all().get(member)));
          }
        });
  }

  private List<R> collect(Host host, BiConsumer<Group, IntConsumer> choose) {
    List<Integer> positions = new ArrayList<>();
    String name = host.name();
    Group own = exact.get(name);
    if (own != null) {
      choose.accept(own, positions::add);
    }
    if (!below.isEmpty() && host.address() == null) {
      for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
        Group above = below.get(name.substring(dot + 1));
        if (above != null) {
          choose.accept(above, positions::add);
        }
      }
    }
    positions.sort(null);
    List<R> found = new ArrayList<>(positions.size());
    int last = -1;
    for (int position : positions) {
      if (position != last) {
        found.add(rules.get(position));
      }
      last = position;
    }
    return found;
  }

  private static Group emptyGroup() {
    List<Integer> all = new ArrayList<>(1);
    return new Group(all, all, null);
  }

  private Group indexed(List<Integer> all, Function<R, Selector> selector, Predicate<R> marked) {
    Set<Kind> seen = new HashSet<>();
    List<Integer> representatives = new ArrayList<>();
    for (Integer position : all) {
      R rule = rules.get(position);
      Selector selected = selector.apply(rule);
      for (String method : selected.methods().isEmpty() ? List.of("") : selected.methods()) {
        if (seen.add(new Kind(selected.host().port(), method, marked.test(rule)))) {
          representatives.add(position);
        }
      }
    }
    var paths = all.stream().map(position -> selector.apply(rules.get(position)).paths()).toList();
    return new Group(all, representatives, new PathIndex(paths));
  }
}

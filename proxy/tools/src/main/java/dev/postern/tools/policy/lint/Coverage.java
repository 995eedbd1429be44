package dev.postern.tools.policy.lint;

import dev.postern.core.net.PathPattern;
import dev.postern.core.policy.HostPattern;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Rule;
import dev.postern.core.policy.Selector;
import dev.postern.core.yaml.Location;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Tells whether other rules take every request of an allow rule before it is reached. */
final class Coverage {
  private static final String EVERY_METHOD = "*";

  /** A rule, with its place in {@code allow}. Deny rules come before them all. */
  record Taker(int position, String name, Location location, Selector selector) {
    boolean denies() {
      return position < 0;
    }

    private boolean takes(int port, String method) {
      int own = selector.host().port();
      return (own == port || (own == 0 && (denies() || port == 443 || port == 80)))
          && (selector.methods().isEmpty() || selector.methods().contains(method));
    }
  }

  private final List<Rule> rules;
  private final Map<String, PathTree<Taker>> byHost = new HashMap<>();

  Coverage(Policy policy) {
    rules = policy.allowRules();
    policy
        .denyRules()
        .forEach(rule -> add(new Taker(-1, rule.name(), rule.location(), rule.selector())));
    for (int i = 0; i < rules.size(); i++) {
      Rule rule = rules.get(i);
      add(new Taker(i, rule.name(), rule.location(), rule.selector()));
    }
  }

  /** The rules that together take all of this one's requests to {@code host}; else none. */
  Set<Taker> takers(int position, HostPattern host) {
    Selector selector = rules.get(position).selector();
    Set<Taker> takers = new LinkedHashSet<>();
    for (String path : paths(selector)) {
      List<List<Taker>> candidates = new ArrayList<>();
      for (String key : keysCovering(host)) {
        PathTree<Taker> tree = byHost.get(key);
        if (tree != null) {
          tree.covering(path, candidates::add);
        }
      }
      for (int port : ports(host)) {
        for (String method :
            selector.methods().isEmpty() ? List.of(EVERY_METHOD) : selector.methods()) {
          Taker taker = first(candidates, position, port, method);
          if (taker == null) {
            return Set.of();
          }
          takers.add(taker);
        }
      }
    }
    return takers;
  }

  static List<Integer> ports(HostPattern host) {
    return host.port() == 0 ? List.of(443, 80) : List.of(host.port());
  }

  /** The pattern without its port. */
  static String key(HostPattern host) {
    return (host.wildcard() ? "*." : "") + host.host().name();
  }

  /** Its own key, and that of each wildcard above it. */
  static List<String> keysCovering(HostPattern host) {
    List<String> keys = new ArrayList<>(List.of(key(host)));
    String name = host.host().address() == null ? host.host().name() : "";
    for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
      keys.add("*" + name.substring(dot));
    }
    return keys;
  }

  private static @Nullable Taker first(
      List<List<Taker>> candidates, int before, int port, String method) {
    List<Taker> found = new ArrayList<>();
    for (List<Taker> inOrder : candidates) {
      for (int i = 0; i < inOrder.size() && inOrder.get(i).position() < before; i++) {
        if (inOrder.get(i).takes(port, method)) {
          found.add(inOrder.get(i));
          break;
        }
      }
    }
    return found.stream().min(Comparator.comparingInt(Taker::position)).orElse(null);
  }

  private void add(Taker taker) {
    PathTree<Taker> tree =
        byHost.computeIfAbsent(key(taker.selector().host()), unused -> new PathTree<>());
    paths(taker.selector()).forEach(path -> tree.add(path, taker));
  }

  private static List<String> paths(Selector selector) {
    return selector.paths().isEmpty()
        ? List.of("/**")
        : selector.paths().stream().map(PathPattern::toString).toList();
  }
}

package dev.postern.core.policy;

import dev.postern.core.net.Host;
import dev.postern.core.net.PathPattern;
import dev.postern.core.yaml.Spelling;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * The allow rule that comes closest to a request. It looks at every rule, so it is for people and
 * not for the proxy.
 *
 * @param differences none if the rule matches
 */
public record NearMiss(Rule rule, List<String> differences) {
  /** The ways to miss a host, likeliest first. Each gives null where it does not apply. */
  private static final List<BiFunction<HostPattern, String, @Nullable String>> HOST_SLIPS =
      List.of(NearMiss::bareName, NearMiss::subdomain, NearMiss::typo, NearMiss::sameDomain);

  public static @Nullable NearMiss of(Policy policy, Request request) {
    Host host = request.authority().host();
    List<NearMiss> misses = new ArrayList<>();
    for (Rule rule : policy.allowRulesFor(host)) {
      misses.add(compare(rule, request, null));
    }
    for (int i = 0; misses.isEmpty() && host.address() == null && i < HOST_SLIPS.size(); i++) {
      for (Rule rule : policy.allowRules()) {
        String slip = HOST_SLIPS.get(i).apply(rule.selector().host(), host.name());
        if (slip != null) {
          misses.add(compare(rule, request, slip));
        }
      }
    }
    return misses.stream()
        .min(
            Comparator.<NearMiss>comparingInt(miss -> miss.differences.size())
                .thenComparingInt(miss -> -miss.sharedPath(request)))
        .orElse(null);
  }

  private static NearMiss compare(Rule rule, Request request, @Nullable String hostSlip) {
    Selector selector = rule.selector();
    List<String> differences = new ArrayList<>();
    if (hostSlip != null) {
      differences.add(hostSlip);
    }
    int port = request.authority().port();
    if (!selector.allowsPort(port)) {
      int own = selector.host().port();
      differences.add(
          "it is for " + (own == 0 ? "ports 443 and 80" : "port " + own) + ", not " + port);
    }
    if (!selector.allowsMethod(request.method())) {
      differences.add(
          "it allows " + String.join(", ", selector.methods()) + ", not " + request.method());
    }
    if (!selector.allowsPath(request.path())) {
      List<String> paths = selector.paths().stream().map(PathPattern::toString).toList();
      differences.add(
          "its paths are "
              + String.join(", ", paths)
              + (selector.deniesPath(request.path())
                  ? ", which match only if case, extra slashes or encoding are ignored"
                  : ""));
    }
    return new NearMiss(rule, List.copyOf(differences));
  }

  private int sharedPath(Request request) {
    if (rule.selector().deniesPath(request.path())) { // It matches under some reading.
      return Integer.MAX_VALUE;
    }
    char[] path = request.path().raw().toCharArray();
    return rule.selector().paths().stream()
        .mapToInt(pattern -> Arrays.mismatch(pattern.toString().toCharArray(), path))
        .max()
        .orElse(0);
  }

  private static @Nullable String bareName(HostPattern pattern, String name) {
    return pattern.wildcard() && pattern.host().name().equals(name)
        ? pattern + " covers the names below " + name + ", not " + name + " itself"
        : null;
  }

  private static @Nullable String subdomain(HostPattern pattern, String name) {
    return name.endsWith("." + pattern.host().name())
        ? pattern + " does not cover the names below it"
        : null;
  }

  private static @Nullable String typo(HostPattern pattern, String name) {
    String compared = pattern.wildcard() ? parent(name) : name;
    return Spelling.closest(compared, List.of(pattern.host().name())) != null
        ? "its host is spelt " + pattern
        : null;
  }

  private static @Nullable String sameDomain(HostPattern pattern, String name) {
    String above = parent(pattern.host().name());
    return above.contains(".") && (above.equals(name) || above.equals(parent(name)))
        ? "its host is " + pattern + ", in the same domain"
        : null;
  }

  private static String parent(String name) {
    return name.substring(name.indexOf('.') + 1);
  }
}

package dev.postern.tools.policy.advice;

import dev.postern.core.net.Authority;
import dev.postern.core.net.PathPattern;
import dev.postern.core.net.RequestPath;
import dev.postern.core.refusal.Refused;
import dev.postern.tools.policy.advice.PathTree.Seen;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One method on one host and port: the paths that want a rule, and those that a rule denied. */
final class Endpoint {
  private static final Set<String> READS = Set.of("GET", "HEAD", "OPTIONS");

  /** Beyond these, wanted and denied paths are too many to compare in pairs, or to review. */
  private static final int MAX_DENIALS = 200;

  /** So that one endless list of paths leaves room for the other hosts. */
  private static final int MAX_TREE_BYTES = 768 << 10;

  /** The denials are those that the allowed patterns might otherwise undo. */
  record Proposal(Authority authority, String method, List<Seen> allow, List<Seen> deny) {}

  private final Authority authority;
  private final String method;
  private final PathTree wanted;
  private final PathTree denied = new PathTree(false);
  private boolean lostDenial;

  Endpoint(Authority authority, String method) {
    this.authority = authority;
    this.method = method;
    this.wanted = new PathTree(READS.contains(method));
  }

  long bytes() {
    return wanted.bytes() + denied.bytes();
  }

  boolean want(String literal, boolean mayGrow) {
    return wanted.add(literal, mayGrow && wanted.bytes() < MAX_TREE_BYTES);
  }

  /**
   * {@code literal} is null for a path that no pattern can name, which any wildcard might cover.
   */
  void deny(@Nullable String literal, boolean mayGrow) {
    lostDenial |=
        literal == null || !denied.add(literal, mayGrow && denied.bytes() < MAX_TREE_BYTES);
  }

  Proposal propose(Skips skips) {
    List<Seen> denials = denied.patterns();
    boolean unknown = lostDenial || denials.size() > MAX_DENIALS;
    List<Seen> allow = new ArrayList<>();
    for (Seen seen : wanted.patterns()) {
      if (seen.isWildcard() ? unknown : denials.stream().anyMatch(no -> covers(no, seen))) {
        skips.add("a rule for it could undo a deny rule", authority.host().name(), seen.count());
      } else {
        allow.add(seen);
      }
    }
    List<Seen> wildcards = allow.stream().filter(Seen::isWildcard).toList();
    List<Seen> deny =
        denials.stream()
            .filter(no -> wildcards.stream().anyMatch(yes -> no.isWildcard() || covers(yes, no)))
            .toList();
    return new Proposal(authority, method, allow, deny);
  }

  private static boolean covers(Seen one, Seen other) {
    try {
      return PathPattern.parse(one.pattern()).matchesAnyReading(RequestPath.parse(other.sample()));
    } catch (Refused malformed) {
      return true;
    }
  }
}

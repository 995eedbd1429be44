package dev.postern.core.policy;

import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * How long a file that is written in place must stay unchanged before it is applied. The first half
 * of a policy can be valid yet lack its deny rules, or the keys that limit its last rule, and
 * nothing marks a file's end. So the more an edit resembles a partial write, the longer the wait.
 * An edit that cannot be shown to narrow access is assumed to widen it.
 */
record InPlaceEdit(Policy before, Policy after) {
  private static final Duration SHORT = Duration.ofSeconds(2);
  private static final Duration LONG = Duration.ofSeconds(5);

  static Duration quietTime(Revision.@Nullable Good inForce, Revision next) {
    return inForce != null && next instanceof Revision.Good good
        ? new InPlaceEdit(inForce.policy(), good.policy()).quietTime()
        : SHORT;
  }

  boolean mayWiden() {
    return dropsADenyRule() || !onlyNarrows();
  }

  boolean keepsParents() {
    return after.parentNames().toList().equals(before.parentNames().toList());
  }

  /** Whether the allow rules match the very same requests. */
  boolean matchesAlike() {
    return selections(before).equals(selections(after));
  }

  private static List<Selection> selections(Policy policy) {
    return policy.allowRules().stream().map(rule -> Selection.of(rule.selector())).toList();
  }

  private Duration quietTime() {
    if (dropsADenyRule()) {
      return LONG;
    }
    if (onlyNarrows()) {
      // Half a file that allows less would still cut off open requests.
      return looksCutShort() ? SHORT : Duration.ZERO;
    }
    return looksCutShort() || loosensTheLastRule() ? LONG : SHORT;
  }

  private boolean looksCutShort() {
    String was = before.source().text();
    String is = after.source().text();
    return (is.length() < was.length() && was.startsWith(is))
        || (was.endsWith("\n") && !is.endsWith("\n"));
  }

  /** A deny rule is not dropped if a broader one for the same host replaces it. */
  private boolean dropsADenyRule() {
    if (!after.parentNames().toList().containsAll(before.parentNames().toList())) {
      return true;
    }
    Set<Selection> kept = new HashSet<>();
    after.denyRules().forEach(rule -> kept.add(Selection.of(rule.selector())));
    return before.denyRules().stream()
        .map(rule -> Selection.of(rule.selector()))
        .anyMatch(old -> !kept.contains(old) && kept.stream().noneMatch(old::isWithin));
  }

  /** Whether each allow rule is an old rule or narrower, in order, with no wider fallthrough. */
  private boolean onlyNarrows() {
    if (!after.name().equals(before.name())
        || !keepsParents()
        || !after.delegation().equals(before.delegation())
        || (after.isAuditOnly() && !before.isAuditOnly())) {
      return false;
    }
    List<Rule> rules = after.allowRules();
    int next = 0;
    for (Rule old : before.allowRules()) {
      Selection was = Selection.of(old.selector());
      if (next < rules.size() && grantsNoMore(rules.get(next), old)) {
        Selection is = Selection.of(rules.get(next).selector());
        next += is.isWithin(was) ? 1 : 0;
        if (is.equals(was)) {
          continue;
        }
      }
      if (mayFallThroughToMore(old, rules.subList(next, rules.size()))) {
        return false;
      }
    }
    return next == rules.size();
  }

  /**
   * Requests that a rule stops matching go to later or inherited rules, audit mode or a template's
   * hosts.
   */
  private boolean mayFallThroughToMore(Rule old, List<Rule> later) {
    HostPattern host = old.selector().host();
    boolean restricts = !old.bounds().equals(Bounds.NONE) || old.credential() != null;
    if (!after.parents().isEmpty()
        || (after.isAuditOnly() ? restricts : after.delegation().mayAdd(host))) {
      return true;
    }
    return later.stream()
        .anyMatch(rule -> host.mayOverlap(rule.selector().host()) && !grantsNoMore(rule, old));
  }

  /** Whether the last rule lacks something that a rule for its host had, and that rule is gone. */
  private boolean loosensTheLastRule() {
    List<Rule> rules = after.allowRules();
    if (rules.isEmpty()) {
      return false;
    }
    Rule last = rules.get(rules.size() - 1);
    Set<Selection> kept = new HashSet<>();
    rules.subList(0, rules.size() - 1).forEach(rule -> kept.add(Selection.of(rule.selector())));
    return before.allowRules().stream()
        .filter(
            old -> old.selector().host().equals(last.selector().host()) && lacksAKeyOf(last, old))
        .anyMatch(old -> !kept.contains(Selection.of(old.selector())));
  }

  private static boolean lacksAKeyOf(Rule rule, Rule old) {
    Bounds is = rule.bounds();
    Bounds was = old.bounds();
    return (rule.selector().methods().isEmpty() && !old.selector().methods().isEmpty())
        || (rule.selector().paths().isEmpty() && !old.selector().paths().isEmpty())
        || (is.expires() == null && was.expires() != null)
        || (is.rate() == null && was.rate() != null)
        || (is.maxUpload() == null && was.maxUpload() != null)
        || (is.git() == null && was.git() != null)
        || (was.mayAsk() && !is.mayAsk())
        || (was.body() != null && !was.body().equals(is.body()))
        || !rule.foreignSetting().equals(old.foreignSetting());
  }

  private static boolean grantsNoMore(Rule rule, Rule old) {
    Bounds is = rule.bounds();
    Bounds was = old.bounds();
    return Objects.equals(rule.credential(), old.credential())
        && rule.foreignSetting().equals(old.foreignSetting())
        && rule.tunnel() == old.tunnel()
        && old.privateRanges().containsAll(rule.privateRanges())
        && (was.expires() == null || (is.expires() != null && !is.expires().isAfter(was.expires())))
        && (was.rate() == null || (is.rate() != null && is.rate().isWithin(was.rate())))
        && (was.maxUpload() == null
            || (is.maxUpload() != null && is.maxUpload() <= was.maxUpload()))
        && (is.ask() || !was.ask())
        && (was.git() == null || was.git().equals(is.git()))
        && (was.body() == null || was.body().equals(is.body()));
  }

  /** A selector as it is written, which can be compared with one of another revision. */
  private record Selection(HostPattern host, Set<String> methods, Set<String> paths) {
    static Selection of(Selector selector) {
      return new Selection(
          selector.host(),
          Set.copyOf(selector.methods()),
          selector.paths().stream().map(Object::toString).collect(Collectors.toUnmodifiableSet()));
    }

    boolean isWithin(Selection other) {
      return host.equals(other.host)
          && isWithin(methods, other.methods)
          && isWithin(paths, other.paths);
    }

    /** An empty set stands for all. */
    private static boolean isWithin(Set<String> some, Set<String> others) {
      return others.isEmpty() || (!some.isEmpty() && others.containsAll(some));
    }
  }
}

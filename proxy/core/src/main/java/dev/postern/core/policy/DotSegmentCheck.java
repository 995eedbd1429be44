package dev.postern.core.policy;

import dev.postern.core.net.RequestPath;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A path with {@code .} or {@code ..} segments is decided like any other only if the outcome is the
 * same whether the server resolves them or takes them for names.
 */
final class DotSegmentCheck {
  /** No index helps here, so each of the host's patterns costs a pass over the path. */
  private static final long MAX_WORK = 1 << 20;

  private static final int WORK_PER_PATTERN = 1024;

  private DotSegmentCheck() {}

  static boolean isTooCostly(List<Rule> rules, List<DenyRule> denials, RequestPath path) {
    long patterns =
        Stream.concat(rules.stream().map(Rule::selector), denials.stream().map(DenyRule::selector))
            .mapToLong(selector -> selector.paths().size())
            .sum();
    return patterns * (WORK_PER_PATTERN + path.extraWork()) > MAX_WORK;
  }

  /** The name of a rule that changes the outcome under some readings only. Null if none does. */
  static @Nullable String ruleInDoubt(
      List<Rule> rules, List<DenyRule> denials, Request request, Set<String> methods) {
    if (!request.path().hasDotSegments()) {
      return null;
    }
    for (DenyRule rule : denials) {
      if (rule.selector().denies(request, methods)) {
        return rule.selector().allowsPath(request.path()) ? null : rule.name();
      }
    }
    Rule applied = RuleMatcher.firstMatch(rules, request, request.method());
    for (Rule rule : rules) {
      Selector selector = rule.selector();
      if (!selector.allowsPort(request.authority().port()) || !selector.denies(request, methods)) {
        continue;
      }
      if (!selector.allowsPath(request.path())) {
        if (applied == null || !grantAlike(rule, applied)) {
          return rule.name();
        }
      } else if (methods.stream().allMatch(selector::allowsMethod)) {
        return null; // No reading gets past this rule to a later one.
      }
    }
    return null;
  }

  private static boolean grantAlike(Rule one, Rule other) {
    boolean unbounded = one.bounds().equals(Bounds.NONE) && other.bounds().equals(Bounds.NONE);
    return (unbounded || one.sharesBoundsWith(other))
        && Objects.equals(one.credential(), other.credential())
        && one.foreignSetting().equals(other.foreignSetting())
        && one.privateRanges().equals(other.privateRanges());
  }
}

package dev.postern.core.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Loads a policy that is not in a file yet, exactly as the proxy would load the file. */
public final class Drafts {
  private Drafts() {}

  public static Policy load(String yaml) throws Misconfigured {
    return PolicyReader.read(Path.of("draft.yaml"), yaml.getBytes(UTF_8), new HashMap<>());
  }

  /**
   * The drafted rule as it must stand at the end of {@code policy}: with the credential and the
   * private ranges of its host's other rules. Null if those rules disagree, if the request passes
   * without it, or if the request would still be refused.
   */
  public static @Nullable Rule fitted(Rule drafted, Policy policy, Request request, Instant now) {
    Authority target = request.authority();
    List<Rule> rules = new ArrayList<>(policy.allowRulesFor(target.host()));
    List<Rule> others = policy.allowRulesAt(target);
    List<Credential> credentials =
        others.stream().map(Rule::credential).filter(Objects::nonNull).distinct().toList();
    // A push is bounded by its refs, which the draft would leave open.
    boolean pushes = !credentials.isEmpty() && GitAccess.namesPush(request.path().raw());
    if (credentials.size() > 1 || pushes) {
      return null;
    }
    Rule fitted =
        new Rule(
            drafted.name(),
            drafted.location(),
            drafted.selector(),
            credentials.isEmpty() ? null : credentials.get(0),
            drafted.foreignSetting(),
            others.stream().flatMap(rule -> rule.privateRanges().stream()).distinct().toList(),
            drafted.bounds(),
            false);
    rules.add(fitted);
    Decision decision =
        policy.rules().matchAmong(rules, policy.denyRulesFor(target.host()), request, now);
    return fitted.equals(decision.granted()) ? fitted : null;
  }
}

package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.orNull;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Host;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.DenyRule;
import dev.postern.core.policy.Drafts;
import dev.postern.core.policy.HostPattern;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.RequestFacts;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Misconfigured;
import java.time.Instant;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Input: a policy file. Its own tests supply the requests. */
public final class PolicyTarget {

  private static final Instant NOW = Instant.parse("2026-01-01T00:00:00Z");
  private static final Pattern URL = Pattern.compile("([A-Z]+) (https?://[^\"\\s]+)");

  private PolicyTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws Misconfigured {
    String text = new String(input, UTF_8);
    Policy policy;
    try {
      policy = Drafts.load(text);
    } catch (Misconfigured refused) {
      check(refused.getMessage().contains("draft.yaml"), "a refusal names the file");
      return;
    }
    Policy again = Drafts.load(policy.source().text());
    same(again.hash(), policy.hash(), "a saved policy has the same hash");
    for (Matcher url = URL.matcher(text); url.find(); ) {
      Request request = orNull(() -> Request.of(url.group(1), url.group(2)));
      if (request != null) {
        Decision decision = Authorizer.authorize(policy, RequestFacts.of(request), NOW);
        same(
            Authorizer.authorize(again, RequestFacts.of(request), NOW).effect(),
            decision.effect(),
            "a saved policy decides alike");
        check(
            policy.isAuditOnly() || decision.effect() != Decision.Effect.WOULD_DENY,
            "only audit mode lets a refusal pass");
        if (decision.granted() != null) {
          justified(policy, decision.granted(), request);
        }
      }
    }
  }

  private static void justified(Policy policy, Rule rule, Request request) {
    check(names(rule.selector().host(), request), "the allowing rule names the host");
    for (DenyRule deny : policy.denyRules()) {
      var selector = deny.selector();
      check(
          !(names(selector.host(), request)
              && (selector.methods().isEmpty() || selector.methods().contains(request.method()))
              && (selector.paths().isEmpty()
                  || selector.paths().stream()
                      .anyMatch(path -> path.matchesAnyReading(request.path())))),
          "a deny rule wins");
    }
  }

  private static boolean names(HostPattern pattern, Request request) {
    Host host = request.authority().host();
    return (pattern.port() == 0 || pattern.port() == request.authority().port())
        && (pattern.wildcard()
            ? host.name().endsWith("." + pattern.host().name())
            : host.equals(pattern.host()));
  }
}

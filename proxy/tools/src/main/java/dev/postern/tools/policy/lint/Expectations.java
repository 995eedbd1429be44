package dev.postern.tools.policy.lint;

import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Expectation;
import dev.postern.core.policy.Policy;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import dev.postern.tools.policy.lint.Finding.Severity;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs a policy's own tests. What audit mode only lets through counts as denied. */
final class Expectations {
  private Expectations() {}

  static List<Finding> failures(Policy policy, Instant now) {
    List<Finding> failures = new ArrayList<>();
    for (Expectation test : policy.tests()) {
      Decision decision =
          Authorizer.authorizeUrl(policy, test.method(), test.url(), test.operations(), now);
      String unmet = unmet(test, decision);
      if (unmet != null) {
        // A query or a user name may be a secret, and neither tells tests apart better than a line.
        String url = test.url().replaceFirst("(?s)[?#].*", "").replaceFirst("//[^/]*@", "//");
        failures.add(
            new Finding(
                Severity.ERROR,
                "failed-test",
                test.location(),
                "test failed: %s %s: expected %s, but it is %s"
                    .formatted(test.method(), url, unmet, describe(decision, test))));
      }
    }
    return failures;
  }

  private static @Nullable String unmet(Expectation test, Decision decision) {
    Refused refusal = decision.refusal();
    if (test.allowed() != (refusal == null)) {
      return test.allowed() ? "allow" : "deny";
    }
    if (test.asks() && !decision.asks()) {
      return "ask";
    }
    if (test.credential() != null && !test.credential().equals(credential(decision))) {
      return "credential " + test.credential();
    }
    if (test.reason() != null
        && refusal != null
        && !test.reason().equals(refusal.reason().code())) {
      return "reason " + test.reason();
    }
    return test.rule() == null || test.rule().equals(decision.ruleName())
        ? null
        : "rule \"" + test.rule() + "\"";
  }

  private static String describe(Decision decision, Expectation test) {
    Location location = decision.location();
    String rule =
        location == null
            ? ""
            : " by rule \""
                + decision.ruleName()
                + (location.file().equals(test.location().file())
                    ? "\" on line " + location.line()
                    : "\" at " + location);
    Refused refusal = decision.refusal();
    return refusal == null
        ? "allowed" + rule + ", with credential " + credential(decision)
        : "denied" + rule + " as " + refusal.reason().code() + " (" + refusal.detail() + ")";
  }

  private static String credential(Decision decision) {
    Credential credential = decision.credential();
    return credential == null ? Expectation.NO_CREDENTIAL : credential.name();
  }
}

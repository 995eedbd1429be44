package dev.postern.tools.policy.lint;

import dev.postern.core.policy.Credential;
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
      Outcome outcome = Outcome.of(policy, test.method(), test.url(), now);
      String unmet = unmet(test, outcome);
      if (unmet != null) {
        // A query or a user name may be a secret, and neither tells tests apart better than a line.
        String url = test.url().replaceFirst("(?s)[?#].*", "").replaceFirst("//[^/]*@", "//");
        failures.add(
            new Finding(
                Severity.ERROR,
                "failed-test",
                test.location(),
                "test failed: %s %s: expected %s, but it is %s"
                    .formatted(test.method(), url, unmet, describe(outcome))));
      }
    }
    return failures;
  }

  private static @Nullable String unmet(Expectation test, Outcome outcome) {
    Refused refusal = outcome.refusal();
    if (test.allowed() != (refusal == null)) {
      return test.allowed() ? "allow" : "deny";
    }
    if (test.credential() != null && !test.credential().equals(credential(outcome))) {
      return "credential " + test.credential();
    }
    if (test.reason() != null
        && refusal != null
        && !test.reason().equals(refusal.reason().code())) {
      return "reason " + test.reason();
    }
    return test.rule() == null || test.rule().equals(outcome.rule())
        ? null
        : "rule \"" + test.rule() + "\"";
  }

  private static String describe(Outcome outcome) {
    Location location = outcome.location();
    String rule =
        location == null ? "" : " by rule \"" + outcome.rule() + "\" on line " + location.line();
    Refused refusal = outcome.refusal();
    return refusal == null
        ? "allowed" + rule + ", with credential " + credential(outcome)
        : "denied" + rule + " as " + refusal.reason().code() + " (" + refusal.detail() + ")";
  }

  private static String credential(Outcome outcome) {
    Credential credential = outcome.credential();
    return credential == null ? Expectation.NO_CREDENTIAL : credential.name();
  }
}

package dev.postern.tools.policy.advice;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.tools.audit.review.Entry;
import java.time.Instant;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Decides past requests again. Each goes to the policy of its own name; a lone policy whose name no
 * record has stands in for all of them.
 */
public final class Replay {
  /** How a request's fate would differ. */
  public enum Kind {
    NEWLY_ALLOWED("Newly allowed"),
    NEWLY_DENIED("Newly denied"),
    CREDENTIAL_CHANGED("Another credential");

    final String title;

    Kind(String title) {
      this.title = title;
    }

    String code() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private static final String OTHER_POLICY = "decided by a policy of another name";

  private final PolicySet policies;
  private final @Nullable Instant today;
  private final Changes named = new Changes();
  private final Changes standIn = new Changes();
  private boolean anyNamed;

  /** Expiry is judged at {@code today}, or with none at each request's own time. */
  public Replay(PolicySet policies, @Nullable Instant today) {
    this.policies = policies;
    this.today = today;
  }

  public void add(Entry entry, String policyHash) {
    Policy policy = Requests.policyFor(entry, policies);
    boolean own = policy != null && policy.name().equals(entry.policy());
    anyNamed |= own;
    if (!own) {
      named.add(
          entry,
          new Comparison.Unknown(
              entry.policy() == null ? "malformed, or from an unknown client" : OTHER_POLICY));
    }
    if (policy != null && (own || !anyNamed)) {
      Instant when = requireNonNullElse(today, entry.time().minusMillis(entry.durationMs()));
      (own ? named : standIn)
          .add(entry, Comparison.of(entry, policy, when, policy.hash().equals(policyHash)));
    }
  }

  public Changes finish() {
    return anyNamed || policies.find(null) == null ? named : standIn;
  }
}

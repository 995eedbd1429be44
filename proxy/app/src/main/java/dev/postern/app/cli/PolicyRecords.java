package dev.postern.app.cli;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.AuditInput;
import dev.postern.tools.audit.review.Entry;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Selects the requests for {@code --for}. A name that matches none is probably a typo, so fails.
 */
final class PolicyRecords {
  private PolicyRecords() {}

  static void forEach(AuditInput input, @Nullable String policy, BiConsumer<Entry, String> action)
      throws Misconfigured {
    AtomicBoolean found = new AtomicBoolean();
    input.forEachRequestWithPolicyHash(
        (entry, hash) -> {
          if (policy == null || policy.equals(entry.policy())) {
            found.set(true);
            action.accept(entry, hash);
          }
        });
    if (policy != null && !found.get()) {
      throw new Misconfigured("no request was decided by a policy named \"" + policy + "\"");
    }
  }
}

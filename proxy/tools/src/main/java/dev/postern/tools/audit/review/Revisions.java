package dev.postern.tools.audit.review;

import dev.postern.core.refusal.Misconfigured;
import java.util.function.BiConsumer;

/** Reads requests together with the revision of the policy that decided each. */
public final class Revisions {
  private Revisions() {}

  /** As {@link AuditInput#forEachRequest}, with the record's {@code policy_hash} or "". */
  public static void forEachRequest(AuditInput input, BiConsumer<Entry, String> action)
      throws Misconfigured {
    input.forEachRequest(
        true,
        (entry, record) -> action.accept(entry, record.json().path("policy_hash").asText("")));
  }
}

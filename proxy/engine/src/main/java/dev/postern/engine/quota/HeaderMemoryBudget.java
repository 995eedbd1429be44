package dev.postern.engine.quota;

import dev.postern.core.identity.Account;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The memory that one connection or request keeps for heads and trailers. An ordinary amount is
 * bounded by the limits on their number, and goes uncounted; the rest is charged to the client.
 */
public final class HeaderMemoryBudget {
  /** What a parsed field costs beside its text. */
  public static final int FIELD_BYTES = 100;

  public static final int FREE_BYTES = 4096;

  private final ClientQuotas quotas;
  private Account account;
  private @Nullable ClientQuota quota;
  private long held;
  private long charged;
  private boolean released;

  public HeaderMemoryBudget(ClientQuotas quotas, Account account) {
    this.quotas = quotas;
    this.account = account;
  }

  public static Refused exhausted() {
    return new Refused(
        Reason.OVERLOADED,
        "This sandbox's large headers take too much memory. Close some requests.");
  }

  public static long costOf(HttpHeaders fields) {
    long bytes = 0;
    for (var all = fields.iteratorCharSequence(); all.hasNext(); ) {
      Map.Entry<CharSequence, CharSequence> field = all.next();
      bytes += FIELD_BYTES + field.getKey().length() + field.getValue().length();
    }
    return bytes;
  }

  /** Counts the bytes, which may be negative. Returns false if what is held must now be dropped. */
  public boolean add(long bytes) {
    held += bytes;
    long due = released ? 0 : Math.max(0, held - FREE_BYTES);
    if (due == 0 && charged == 0) {
      return true;
    }
    if (quota == null || charged == 0) {
      quota = quotas.of(account); // An unused one may have been forgotten.
    }
    boolean fits = quotas.chargeHeads(quota, due - charged);
    charged = due;
    return fits || due == 0;
  }

  /** What is held now stays with the account that was charged for it. */
  public void chargeTo(Account other) {
    account = other;
  }

  /** Nothing is charged after this. */
  public void release() {
    released = true;
    add(0);
  }
}

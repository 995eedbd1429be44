package dev.postern.engine.exchange;

import dev.postern.core.policy.Decision;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.consent.Approver;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Where one request stands with a rule's {@code ask}, through any reloads. */
final class Consent {
  private final RequestAudit audit;
  private final Executor loop;
  private Approver.@Nullable Ticket ticket;
  private boolean needed;
  private boolean settled;

  /** Whether the request needed an answer when it was let go on, and so has had one. */
  private boolean covered;

  Consent(RequestAudit audit, Executor loop) {
    this.audit = audit;
    this.loop = loop;
  }

  /** Takes in each decision that allows the request. */
  void follow(Decision decision) throws Refused {
    needed = decision.asks();
    if (!settled) {
      audit.awaitsApproval(needed);
    } else if (needed && !covered) {
      throw new Refused(
          Reason.APPROVAL_PENDING, "The policy now asks a person about requests like this one.");
    }
    Approver.Ticket waiting = ticket;
    if (!needed && !settled && waiting != null) {
      loop.execute(() -> release(waiting));
    }
  }

  boolean isNeeded() {
    return needed;
  }

  boolean isAwaited() {
    return ticket != null && !ticket.answer().isDone();
  }

  CompletableFuture<Boolean> await(Approver.Ticket given) {
    ticket = given;
    audit.record().approval(given.id());
    return given.answer();
  }

  /** The request goes on. */
  void settle() {
    settled = true;
    covered = needed;
    audit.awaitsApproval(false);
  }

  /**
   * {@code withdrawn} is only for a changed policy: a sandbox must not free its own share of the
   * queue.
   */
  void leave(boolean withdrawn) {
    if (ticket != null) {
      ticket.leave(withdrawn);
      ticket = null;
    }
  }

  private void release(Approver.Ticket waiting) {
    leave(true);
    if (waiting.answer().complete(true)) {
      audit.record().approval(null);
    }
  }
}

package dev.postern.engine.consent;

import dev.postern.core.refusal.Refused;
import java.util.concurrent.CompletableFuture;

/** Asks a person about a held request. Any event loop may call it. */
public interface Approver {
  /** One request's wait for an answer. */
  interface Ticket {
    /** The approval's id. */
    String id();

    /** Completes on a yes. Fails with the refusal on a no, and when the wait is over. */
    CompletableFuture<Boolean> answer();

    /** The request waits no longer. Unless it is {@code withdrawn}, it may still be answered. */
    void leave(boolean withdrawn);
  }

  /** Refuses if too many wait already. An answer that was given earlier comes at once. */
  Ticket ask(ApprovalRequest request) throws Refused;
}

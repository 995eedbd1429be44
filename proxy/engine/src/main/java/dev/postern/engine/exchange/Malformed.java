package dev.postern.engine.exchange;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.RequestHead;
import org.jspecify.annotations.Nullable;

/** Refuses and records what never became an {@link Exchange}: unreadable, or over a limit. */
public final class Malformed {
  private Malformed() {}

  /**
   * {@code client} is null when the protocol has its own way to refuse, or there is no one left.
   */
  public static void refuse(
      EventLoopContext loopContext,
      ConnectionInfo connectionInfo,
      @Nullable RequestHead head,
      Refused why,
      @Nullable ClientLeg client) {
    RequestAudit requestAudit = new RequestAudit(loopContext.services(), connectionInfo, head);
    requestAudit.nameCaller(connectionInfo);
    if (client != null) {
      requestAudit.refuse(why, head, client);
    } else {
      requestAudit.failed(why);
      requestAudit.close(false);
    }
  }
}

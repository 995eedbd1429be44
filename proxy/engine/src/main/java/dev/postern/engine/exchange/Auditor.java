package dev.postern.engine.exchange;

import com.google.common.base.Strings;
import dev.postern.core.identity.Account;
import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.quota.ClientQuotas;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What writing audit records takes. It also makes clients wait who outrun the log. */
public record Auditor(
    AuditLog log, Metrics metrics, ClientQuotas quotas, ClientAuthenticator authenticator) {
  /** Whether this client is flooding the audit log, or the log is behind for everyone. */
  public boolean mustWait(Account account) {
    return quotas.delayNanos(account) > 0 || log.congested();
  }

  /** Runs the action on the event loop when the wait is over. */
  public Future<?> afterWait(EventLoop loop, Account account, Runnable action) {
    return loop.schedule(
        () -> log.whenDrained(() -> loop.execute(action)),
        quotas.delayNanos(account),
        TimeUnit.NANOSECONDS);
  }

  /** Each connection can leave a record without ever being admitted, so listeners must wait too. */
  public void pauseIfCongested(Channel listener) {
    if (log.congested()) {
      listener.config().setAutoRead(false);
      log.whenDrained(() -> listener.config().setAutoRead(true));
    }
  }

  public void connectionDropped() {
    metrics.connectionDropped();
  }

  /** Who a request is from, if that takes no wait. A provider's address is no sandbox's. */
  public @Nullable Client recognize(ConnectionInfo from) {
    boolean nameless =
        from.style() == ConnectionInfo.Style.FORWARDED
            && Strings.isNullOrEmpty(from.evidence().password());
    return nameless ? null : authenticator.recognize(from.evidence());
  }
}

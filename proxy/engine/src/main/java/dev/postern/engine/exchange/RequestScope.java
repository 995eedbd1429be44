package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Policy;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.quota.RequestPermit;
import dev.postern.engine.upstream.Dial;
import io.netty.channel.EventLoop;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Owns all that a request or a tunnel holds: its permit, its dial, its waits and its place in the
 * event loop's sweep. Closing the scope releases those and writes the one audit record.
 */
abstract class RequestScope implements EventLoopContext.Member {
  final ConnectionInfo connectionInfo;
  final RequestAudit audit;
  final RequestPermit permit;
  final Dial dial = new Dial();
  final Pipelines pipelines;

  private final EventLoopContext loopContext;
  private final long idleNanos;
  private final List<Runnable> onClose = new ArrayList<>(0);
  private @Nullable LiveDecision live;
  private long lastMovedNanos;
  private boolean closed;

  RequestScope(Dispatcher dispatcher, ConnectionInfo connectionInfo, @Nullable String method) {
    this.connectionInfo = connectionInfo;
    loopContext = dispatcher.loopContext();
    pipelines = dispatcher.pipelines();
    idleNanos = dispatcher.idleTimeout().toNanos();
    audit = new RequestAudit(dispatcher.auditor(), connectionInfo, method);
    permit = new RequestPermit(loop(), dispatcher.quotas(), connectionInfo.account(), this::cutOff);
  }

  /** Ends with a refusal, in whatever form the client can still be told. */
  abstract void fail(Refused why);

  /** Decides again, under a policy that may have changed. */
  abstract Decision reauthorize(Policy policy, Client client, Instant now) throws Refused;

  /** Refuses to go on with a response that now needs masking, and has none. */
  void requireMasking() throws Refused {}

  boolean hasLostGrant() {
    return false;
  }

  /** Whether a byte has passed either way since the last call. */
  abstract boolean hasMoved();

  /** The client holds too much memory. This may come after the scope has closed. */
  void cutOff(Refused why) {
    fail(why);
  }

  /** The first stage of a reload, since a response flows on while a later stage waits. */
  final Result<ConnectionInfo> checkMasking(ConnectionInfo from) throws Refused {
    requireMasking();
    return Result.of(from);
  }

  final boolean isAuthorized() {
    return live != null;
  }

  final EventLoop loop() {
    return loopContext.loop();
  }

  final boolean isClosed() {
    return closed;
  }

  /** From here on the scope counts against its client, and is swept for deadlines and reloads. */
  final void acquirePermit() throws Refused {
    permit.acquire();
    lastMovedNanos = System.nanoTime();
    loopContext.join(this);
  }

  final void authorized(LiveDecision decision) {
    live = decision;
  }

  /** Only for the stages after authorization. */
  final LiveDecision live() {
    return Objects.requireNonNull(live);
  }

  /** Null while so many bytes of body may be sent, as far as is decided yet. */
  final @Nullable Refused uploadRefusal(long bytes) {
    Refused refusal = live == null ? null : live.decision().uploadRefusal(bytes);
    if (refusal != null) {
      audit.endedBy(live().decision());
    }
    return refusal;
  }

  final void onClose(Runnable action) {
    onClose.add(action);
  }

  /** Runs {@code resume} on the event loop once the future is done, unless the scope has closed. */
  final <T> void await(CompletableFuture<T> future, Runnable resume, Consumer<T> discard) {
    // The future must reach the scope only through this, or a long wait would keep in memory every
    // request that its client has given up.
    Runnable unwanted = () -> future.thenAccept(discard);
    var rest = new AtomicReference<>(closed ? unwanted : resume);
    onClose(() -> rest.set(unwanted));
    Runnable due = () -> Objects.requireNonNull(rest.get()).run();
    EventLoop loop = loop();
    future.whenComplete(
        (answer, failure) -> {
          if (loop.inEventLoop()) {
            due.run();
          } else {
            loop.execute(due);
          }
        });
  }

  @Override
  public void tick(long nowNanos) {
    audit.announceIfLong(nowNanos);
    permit.measure();
    Instant expires = live == null ? null : live.client().terms().expires();
    if (expires != null && !Instant.now().isBefore(expires)) {
      fail(new Refused(Reason.UNKNOWN_CLIENT, "The caller's certificate or token has expired."));
    } else if (hasMoved()) {
      lastMovedNanos = nowNanos;
    } else if (nowNanos - lastMovedNanos > idleNanos) {
      fail(new Refused(Reason.UPSTREAM_TIMEOUT, "Nothing was sent either way for too long."));
    }
  }

  /** What is not authorized yet will read the policy when it gets there. */
  @Override
  public void revalidate() {
    if (isAuthorized()) {
      pipelines.reload.run(this, connectionInfo);
    }
  }

  /** Closes, for a client that is about to be answered with the refusal. */
  final void closeRefused(Refused why) {
    audit.record().status(why.status());
    close(why, true);
  }

  /** Closes, for a client that can only be cut off. */
  final void closeBroken(Refused why) {
    close(why, false);
  }

  final void close(boolean complete) {
    close(complete, () -> {});
  }

  /** The permit is released after {@code lastWrite}, so unsent trailers still count against it. */
  final void close(boolean complete, Runnable lastWrite) {
    if (closed) {
      return;
    }
    closed = true;
    loopContext.leave(this);
    onClose.forEach(Runnable::run);
    dial.cancel();
    audit.write(complete);
    lastWrite.run();
    permit.release();
  }

  private void close(Refused why, boolean complete) {
    audit.failed(why);
    close(complete);
  }
}

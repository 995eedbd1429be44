package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.refusal.Refused;
import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * Runs a request's stages on its event loop. A stage whose answer is ready runs on at once, so a
 * warm request goes out in the same turn of the loop that read it. Any failure becomes one refusal.
 */
final class Stages {
  /** The rest of a request's way, given one stage's answer. */
  interface Next<T> {
    void accept(T answer) throws Refused;
  }

  private final EventLoopContext loopContext;
  private final RequestAudit requestAudit;
  private final Consumer<Refused> refuse;
  private final List<Runnable> onAbandon = new ArrayList<>();

  Stages(EventLoopContext loopContext, RequestAudit requestAudit, Consumer<Refused> refuse) {
    this.loopContext = loopContext;
    this.requestAudit = requestAudit;
    this.refuse = refuse;
  }

  /** Every request starts here: it waits its turn in the audit log, and is identified. */
  void admit(ConnectionInfo connectionInfo, Next<Client> next) {
    if (loopContext.mustWait(connectionInfo.source())) {
      Future<?> turn =
          loopContext.afterWait(connectionInfo.source(), () -> authenticate(connectionInfo, next));
      onAbandon.add(() -> turn.cancel(false));
    } else {
      authenticate(connectionInfo, next);
    }
  }

  /** A long wait would otherwise keep every request that its client has given up. */
  void abandon() {
    onAbandon.forEach(Runnable::run);
  }

  void authenticate(ConnectionInfo connectionInfo, Next<Client> next) {
    then(
        loopContext
            .services()
            .authenticator()
            .authenticate(connectionInfo.source(), connectionInfo.password()),
        client -> {
          requestAudit.record().client(client);
          if (!requestAudit.isRecordable()) {
            throw requestAudit.auditIsDown(); // The disk's quota goes by who the client is.
          }
          next.accept(client);
        });
  }

  <T> void then(CompletableFuture<T> stage, Next<T> next) {
    then(stage, next, unwanted -> {});
  }

  /** {@code discard} gets the answer if the request has ended meanwhile. */
  <T> void then(CompletableFuture<T> stage, Next<T> next, Consumer<T> discard) {
    if (stage.isDone()) {
      proceed(stage, next, discard);
      return;
    }
    // The stage must reach this request only through the reference.
    var rest = new AtomicReference<Runnable>(() -> proceed(stage, next, discard));
    onAbandon.add(() -> rest.set(() -> stage.thenAccept(discard)));
    Runnable resume = () -> Objects.requireNonNull(rest.get()).run();
    EventLoop loop = loopContext.loop();
    stage.whenComplete(
        (answer, failure) -> {
          if (loop.inEventLoop()) {
            resume.run();
          } else {
            loop.execute(resume);
          }
        });
  }

  private <T> void proceed(CompletableFuture<T> stage, Next<T> next, Consumer<T> discard) {
    // What has not gone out yet must not go while it cannot be recorded.
    boolean unrecordable = !requestAudit.isClosed() && !requestAudit.mayProceed();
    if (unrecordable) {
      refuse.accept(requestAudit.auditIsDown());
    }
    // A refused CONNECT keeps its receipt open, for the requests inside.
    if (unrecordable || requestAudit.isClosed()) {
      stage.thenAccept(discard);
      return;
    }
    try {
      next.accept(stage.join());
    } catch (Refused | RuntimeException failure) {
      refuse.accept(InternalErrors.refusalFor(failure));
    }
  }
}

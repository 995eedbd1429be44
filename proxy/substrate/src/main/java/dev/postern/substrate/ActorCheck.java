package dev.postern.substrate;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Ticker;
import com.google.common.base.Throwables;
import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.grpc.Status;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks Substrate whether an actor is running, since a tunnel's certificate outlasts a suspension.
 * Anything but a clear yes is a refusal.
 */
public final class ActorCheck implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ActorCheck.class);
  private static final Duration KEEP_YES = Duration.ofSeconds(2);
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  /** Further calls wait their turn. An actor has one at most, so it cannot crowd out the others. */
  private static final int MAX_CALLS = 1024;

  private final Authority control;
  private final ControlChannel channel;
  private final Duration timeout;
  private final Semaphore permits;
  private final Cache<ActorRef, Boolean> running;
  private final Map<ActorRef, CompletableFuture<Boolean>> calls = new ConcurrentHashMap<>();
  private final Queue<Runnable> waiting = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean mayWarn = new AtomicBoolean(true);
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("substrate-timer", true));

  ActorCheck(SubstrateSettings settings, Duration timeout, int maxCalls, Ticker ticker)
      throws Misconfigured {
    this.timeout = timeout;
    control = settings.control();
    channel = new ControlChannel(settings);
    permits = new Semaphore(maxCalls);
    running =
        Caffeine.newBuilder()
            .expireAfterWrite(KEEP_YES)
            .ticker(ticker)
            .executor(Runnable::run)
            .build();
    var unused = timer.scheduleWithFixedDelay(this::eachSecond, 1, 1, SECONDS);
  }

  /** Reads the TLS files, and follows them until closed. The service need not be up yet. */
  public static ActorCheck open(SubstrateSettings settings) throws Misconfigured {
    return new ActorCheck(settings, TIMEOUT, MAX_CALLS, Ticker.systemTicker());
  }

  /**
   * Gives true, or fails with {@link Refused}. Never blocks. A future that is not yet complete will
   * complete on another thread.
   *
   * @param spiffeId from a verified certificate; the caller has matched its trust domain
   */
  public CompletableFuture<Boolean> requireRunning(String spiffeId) {
    ActorRef actor;
    try {
      actor = ActorRef.ofTunnel(spiffeId);
    } catch (Refused refused) {
      return CompletableFuture.failedFuture(refused);
    }
    if (running.getIfPresent(actor) != null) {
      return CompletableFuture.completedFuture(true);
    }
    CompletableFuture<Boolean> call = new CompletableFuture<>();
    CompletableFuture<Boolean> shared = calls.putIfAbsent(actor, call);
    if (shared == null) {
      waiting.add(() -> ask(actor, call));
      askWaiting();
    }
    // A copy, so that a caller who cancels it fails no other caller.
    return (shared == null ? call : shared).copy();
  }

  /**
   * A reload asks about every actor with an open request at once, and none may be cut off for that.
   */
  private void askWaiting() {
    while (!waiting.isEmpty() && permits.tryAcquire()) {
      Runnable next = waiting.poll();
      if (next == null) {
        permits.release();
      } else {
        next.run();
      }
    }
  }

  private void ask(ActorRef actor, CompletableFuture<Boolean> call) {
    var unused =
        channel
            .getActor(actor, timeout)
            .whenComplete((answer, failure) -> finish(actor, call, answer, failure));
  }

  private void finish(
      ActorRef actor,
      CompletableFuture<Boolean> call,
      ProtoMessage answer,
      @Nullable Throwable failure) {
    permits.release();
    // Not from here, or calls that fail at once would recurse.
    ForkJoinPool.commonPool().execute(this::askWaiting);
    try {
      if (failure != null) {
        throw refusal(actor, failure);
      }
      GetActor.requireRunning(actor, answer);
      running.put(actor, true);
      calls.remove(actor);
      call.complete(true);
    } catch (Refused refused) {
      calls.remove(actor);
      call.completeExceptionally(refused);
    }
  }

  private Refused refusal(ActorRef actor, Throwable failure) {
    Status.Code code = Status.fromThrowable(failure).getCode();
    if (code == Status.Code.NOT_FOUND) {
      return new Refused(Reason.UNKNOWN_CLIENT, "Substrate has no actor " + actor + ".");
    }
    // The cause may name internal addresses, so only the operator reads it.
    if (mayWarn.getAndSet(false)) {
      LOG.warn(
          "Cannot ask Substrate at {} about {}: {}",
          control,
          actor,
          Throwables.getRootCause(failure).toString());
    }
    return cannotAsk(code.name());
  }

  private static Refused cannotAsk(String why) {
    return new Refused(
        Reason.UNKNOWN_CLIENT,
        503,
        "Postern could not ask Substrate whether the actor is running (" + why + ").");
  }

  private void eachSecond() {
    running.cleanUp();
    mayWarn.set(true);
    channel.refresh();
  }

  long actorsInMemory() {
    return running.estimatedSize() + calls.size();
  }

  @Override
  public void close() {
    timer.shutdown();
    channel.close();
  }
}

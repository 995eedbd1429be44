package dev.postern.kubernetes.node;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.postern.core.identity.Client;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** The identity of each address, and the requests that wait for one. Makes no API call. */
final class IdentityTable {
  static final IdentityResult UNKNOWN =
      new IdentityResult.Pending("No running Pod on this node has the caller's address.");
  static final int MAX_WAITERS_PER_ADDRESS = 256;
  static final int MAX_WAITERS = 4096;

  /** Long enough for the TLS handshake between a CONNECT that has waited and its request. */
  private static final Duration AFTER_WAIT = Duration.ofSeconds(2);

  private record Table(Map<InetAddress, IdentityResult> answers, IdentityResult otherwise) {
    IdentityResult of(InetAddress address) {
      return answers.getOrDefault(address, otherwise);
    }
  }

  private final ScheduledExecutorService timer;
  private final Duration podWait;
  private final Map<InetAddress, List<CompletableFuture<Client>>> waiters = new HashMap<>();
  private final Set<InetAddress> justWaited = new HashSet<>();
  private int waiting;
  private volatile Table table = new Table(Map.of(), UNKNOWN);

  IdentityTable(ScheduledExecutorService timer, Duration podWait) {
    this.timer = timer;
    this.podWait = podWait;
  }

  CompletableFuture<Client> authenticate(InetAddress source) {
    return table.of(source) instanceof IdentityResult.Known known
        ? completedFuture(known.client())
        : refuseOrWait(source);
  }

  Map<InetAddress, IdentityResult> answers() {
    return table.answers();
  }

  /** Returns whether anything changed. */
  boolean publish(Map<InetAddress, IdentityResult> answers, IdentityResult otherwise) {
    Table next = new Table(new HashMap<>(answers), otherwise);
    if (next.equals(table)) {
      return false;
    }
    List<Runnable> replies = new ArrayList<>();
    synchronized (this) {
      table = next;
      waiters.forEach(
          (address, futures) -> {
            IdentityResult answer = next.of(address);
            if (!(answer instanceof IdentityResult.Pending)) {
              futures.forEach(future -> replies.add(() -> reply(future, answer)));
            }
          });
    }
    replies.forEach(Runnable::run);
    return true;
  }

  private synchronized CompletableFuture<Client> refuseOrWait(InetAddress source) {
    var future = new CompletableFuture<Client>();
    IdentityResult answer = table.of(source);
    if (!(answer instanceof IdentityResult.Pending) || justWaited.contains(source)) {
      reply(future, answer);
      return future;
    }
    if (waiting >= MAX_WAITERS
        || waiters.getOrDefault(source, List.of()).size() >= MAX_WAITERS_PER_ADDRESS) {
      return failedFuture(
          new Refused(Reason.OVERLOADED, "Too many requests wait for their Pod to become known."));
    }
    var timeout =
        timer.schedule(() -> timedOut(source, future), podWait.toMillis(), TimeUnit.MILLISECONDS);
    waiters.computeIfAbsent(source, first -> new ArrayList<>()).add(future);
    waiting++;
    future.whenComplete(
        (client, refusal) -> {
          timeout.cancel(false);
          forget(source, future);
        });
    return future;
  }

  private void timedOut(InetAddress source, CompletableFuture<Client> future) {
    skipNextWait(source);
    reply(future, table.of(source));
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The task cannot fail.
  private synchronized void skipNextWait(InetAddress source) {
    if (justWaited.add(source)) {
      timer.schedule(() -> waitAgain(source), AFTER_WAIT.toMillis(), TimeUnit.MILLISECONDS);
    }
  }

  private synchronized void waitAgain(InetAddress source) {
    justWaited.remove(source);
  }

  @SuppressWarnings("CollectionUndefinedEquality") // A waiter is removed by its identity.
  private synchronized void forget(InetAddress source, CompletableFuture<Client> future) {
    waiting--;
    waiters.computeIfPresent(
        source, (same, futures) -> futures.remove(future) && futures.isEmpty() ? null : futures);
  }

  private static void reply(CompletableFuture<Client> future, IdentityResult answer) {
    if (answer instanceof IdentityResult.Known known) {
      future.complete(known.client());
      return;
    }
    String detail =
        answer instanceof IdentityResult.Denied denied
            ? denied.detail()
            : ((IdentityResult.Pending) answer).detail();
    future.completeExceptionally(new Refused(Reason.UNKNOWN_CLIENT, detail));
  }
}

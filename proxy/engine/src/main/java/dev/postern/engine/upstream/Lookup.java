package dev.postern.engine.upstream;

import dev.postern.core.refusal.Refused;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The A and AAAA queries for one name, while they are under way. For one event loop. */
final class Lookup {
  private final Future<?> query;
  private final long delayMillis;
  private final List<InetAddress> soFar = new ArrayList<>();
  private final CompletableFuture<Answers> answers = new CompletableFuture<>();
  private final CompletableFuture<List<InetAddress>> late = new CompletableFuture<>();

  /** Once one family has answered, the other is waited for only {@code delayMillis}. */
  Lookup(Future<?> query, long delayMillis) {
    this.delayMillis = delayMillis;
    this.query = query;
  }

  CompletableFuture<Answers> answers() {
    return answers;
  }

  void add(InetAddress address, EventLoop loop) {
    if (soFar.isEmpty()) {
      loop.schedule(this::stopWaiting, delayMillis, TimeUnit.MILLISECONDS);
    }
    soFar.add(address);
  }

  /** Answers with the addresses so far, if there are any. */
  void stopWaiting() {
    if (!soFar.isEmpty()) {
      answers.complete(new Answers(List.copyOf(soFar), late));
    }
  }

  void finish(List<InetAddress> all) {
    answers.complete(Answers.of(all));
    late.complete(all);
  }

  void fail(Refused why) {
    if (soFar.isEmpty()) {
      answers.completeExceptionally(why);
    } else {
      finish(List.copyOf(soFar));
    }
  }

  void cancel() {
    query.cancel(false);
  }
}

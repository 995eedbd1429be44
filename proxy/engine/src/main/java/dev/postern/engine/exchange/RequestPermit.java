package dev.postern.engine.exchange;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Leg;
import java.net.InetAddress;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One request's or tunnel's part of its client's {@link ClientQuota}: a place among those in
 * flight, and the bytes that wait in its pipes and legs. It lasts until the client has taken the
 * last of them.
 */
final class RequestPermit {
  private final EventLoopContext loopContext;
  private final ClientQuotas quotas;
  private final Consumer<Refused> cutOff;
  private @Nullable ClientQuota quota;
  private @Nullable Leg client;
  private @Nullable Leg origin;
  private @Nullable HeaderMemoryBudget heads;
  private long inPipes;
  private long counted;
  private boolean wide;

  /** {@code cutOff} must drop what waits. It may be called after the response has ended. */
  RequestPermit(EventLoopContext loopContext, Consumer<Refused> cutOff) {
    this.loopContext = loopContext;
    this.quotas = loopContext.services().quotas();
    this.cutOff = cutOff;
  }

  void take(InetAddress source) throws Refused {
    quota = quotas.enter(source);
  }

  void watch(Leg newClient, @Nullable Leg newOrigin) {
    client = newClient;
    origin = newOrigin;
  }

  boolean takeWideWindow() {
    if (wide || quota == null) {
      return false;
    }
    wide = quotas.takeWideWindow(quota);
    return wide;
  }

  void pipeHolds(int moreBytes) {
    inPipes += moreBytes;
    measure();
  }

  void measure() {
    long before = counted;
    if (recount() && counted > before) {
      // Later: a flush that is due may still clear it, and the caller is in mid-write.
      loopContext.loop().execute(this::cutOffIfStillOver);
    }
  }

  /** The response's head and trailers may wait as long as its data does. */
  void release(HeaderMemoryBudget withHeads) {
    heads = withHeads;
    release();
  }

  void release() {
    origin = null;
    if (client != null && client.unsentBytes() > 0) {
      measure();
      client.whenSent(this::free);
    } else {
      free();
    }
  }

  private void cutOffIfStillOver() {
    if (recount() && counted > 0) {
      cutOff.accept(ClientQuotas.tooMuchBuffered());
      free();
    }
  }

  /** Returns whether the client holds too much. */
  private boolean recount() {
    if (quota == null) {
      return false;
    }
    long held = inPipes + unsent(client) + unsent(origin);
    if (held != counted) {
      quotas.buffer(quota, held - counted);
      counted = held;
    }
    return quotas.holdsTooMuch(quota);
  }

  private void free() {
    if (heads != null) {
      heads.release();
    }
    if (quota != null) {
      if (counted != 0) {
        quotas.buffer(quota, -counted);
      }
      if (wide) {
        quota.wideWindows.decrementAndGet();
      }
      quotas.leave(quota);
      quota = null;
    }
  }

  private static int unsent(@Nullable Leg leg) {
    return leg == null ? 0 : leg.unsentBytes();
  }
}

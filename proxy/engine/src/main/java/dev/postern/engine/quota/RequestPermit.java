package dev.postern.engine.quota;

import dev.postern.core.identity.Account;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Leg;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * All that one request or tunnel is charged for: its place among those in flight, its headers, and
 * the bytes that wait in its pipes and legs. The charge lasts until the client has taken them all.
 */
public final class RequestPermit {
  private final Executor loop;
  private final ClientQuotas quotas;
  private final Account account;
  private final HeaderMemoryBudget headers;
  private final Consumer<Refused> cutOff;
  private @Nullable ClientQuota quota;
  private @Nullable Leg client;
  private @Nullable Leg origin;
  private long inPipes;
  private long counted;
  private boolean wide;

  /**
   * {@code cutOff} must drop the bytes that wait. It may be called after the response has ended.
   */
  public RequestPermit(
      Executor loop, ClientQuotas quotas, Account account, Consumer<Refused> cutOff) {
    this.loop = loop;
    this.quotas = quotas;
    this.account = account;
    this.headers = new HeaderMemoryBudget(quotas, account);
    this.cutOff = cutOff;
  }

  public void acquire() throws Refused {
    quota = quotas.enter(account);
  }

  public void chargeHeaders(long bytes) throws Refused {
    if (!headers.add(bytes)) {
      throw HeaderMemoryBudget.exhausted();
    }
  }

  /** For parsing that costs far more than to send its input. A million take some 30 ms. */
  public void takeWork(long work) throws Refused {
    quotas.takeWork(account, work, "requests that are costly to read");
  }

  public void watch(Leg newClient, @Nullable Leg newOrigin) {
    client = newClient;
    origin = newOrigin;
  }

  public boolean takeWideWindow() {
    if (wide || quota == null) {
      return false;
    }
    wide = quotas.takeWideWindow(quota);
    return wide;
  }

  public void pipeHolds(int moreBytes) {
    inPipes += moreBytes;
    measure();
  }

  /**
   * For memory that a few bytes can call up, such as a decoder's window. It is refused at once,
   * since many responses could each take a window before a later cut-off. Refused bytes count too.
   */
  public void chargeAtOnce(int moreBytes) throws Refused {
    inPipes += moreBytes;
    if (recount() && moreBytes > 0) {
      throw ClientQuotas.tooMuchBuffered();
    }
  }

  public void measure() {
    long before = counted;
    if (recount() && counted > before) {
      // Not at once: a pending flush may still send the bytes, and the caller is in mid-write.
      loop.execute(this::cutOffIfStillOver);
    }
  }

  public void release() {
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
    headers.release();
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

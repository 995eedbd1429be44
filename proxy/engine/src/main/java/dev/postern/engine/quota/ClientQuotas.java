package dev.postern.engine.quota;

import dev.postern.core.identity.Account;
import dev.postern.core.net.Limits;
import dev.postern.core.net.RequestPath;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Leg;
import io.netty.util.internal.PlatformDependent;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** Holds each account, and all of them together, to the limits on work and memory. */
public final class ClientQuotas {
  /** When the proxy is full, a client that holds under this part of it is not to blame. */
  private static final int MODEST_PART = 256;

  /** Less than a TLS handshake costs, and more than a package's or a file's name brings. */
  private static final int FREE_WORK = 2048;

  private final Limits limits;
  private final long auditBytesPerSecond;
  private final long maxBytes;
  private final long maxBytesPerClient;

  /** Heads are kept on the heap, so their bound follows that. One client may have half. */
  private final long maxHeadBytes = Runtime.getRuntime().maxMemory() / 4;

  private final Map<Account, ClientQuota> byAccount = new ConcurrentHashMap<>();
  private final AtomicInteger requests = new AtomicInteger();
  private final AtomicLong bufferedBytes = new AtomicLong();
  private final AtomicLong headBytes = new AtomicLong();

  public ClientQuotas(Limits limits, long auditBytesPerSecond) {
    this.limits = limits;
    this.auditBytesPerSecond = auditBytesPerSecond;
    // The other half is for TLS, reads under way, and the allocator's slack.
    maxBytes =
        limits.maxBufferedBytes() > 0
            ? limits.maxBufferedBytes()
            : PlatformDependent.maxDirectMemory() / 2;
    maxBytesPerClient =
        limits.maxBufferedBytesPerClient() > 0
            ? limits.maxBufferedBytesPerClient()
            : maxBytes / 4 * 3;
  }

  public int requests() {
    return requests.get();
  }

  public long bufferedBytes() {
    return bufferedBytes.get();
  }

  /** How long this client must wait, for the audit records that it has caused. */
  public long delayNanos(Account account) {
    ClientQuota quota = byAccount.get(account);
    return quota == null ? 0 : Math.max(quota.refusals.debtNanos(), quota.auditBytes.debtNanos());
  }

  /** Whether the client has had so many large audit records that the next must be cut short. */
  public boolean needsBriefRecords(Account account) {
    return of(account).largeRecords.debtNanos() > 0;
  }

  /** {@code large} is for a record of more than the ordinary size that was written whole. */
  public void chargeRecord(Account account, int bytes, boolean large) {
    ClientQuota quota = of(account);
    quota.auditBytes.spend(bytes);
    if (large) {
      quota.largeRecords.spend(bytes);
    }
  }

  public void chargeRefusals(Account account, int count) {
    of(account).refusals.spend(count);
  }

  /** Whether a certificate may be signed only to tell this client no. Counts it if so. */
  public boolean takeDeniedCertificate(Account account) {
    if (!hasDeniedCertificates(account)) {
      return false;
    }
    of(account).deniedCertificates.spend(1);
    return true;
  }

  public boolean hasDeniedCertificates(Account account) {
    return of(account).deniedCertificates.debtNanos() == 0;
  }

  /**
   * A path with many readings is cheap to send, and holds up its event loop while it is authorized.
   */
  public void takePathWork(Account account, RequestPath path) throws Refused {
    takeWork(account, path.extraWork(), "paths that are long and escaped");
  }

  void takeWork(Account account, long work, String cause) throws Refused {
    if (work <= FREE_WORK) {
      return;
    }
    TokenBucket pace = of(account).work;
    long debt = pace.debtNanos();
    if (debt > 0) {
      throw Refused.slowed("This sandbox sends too many " + cause + ".", Duration.ofNanos(debt));
    }
    pace.spend(work);
  }

  /** Counts one more request in flight, until {@link #leave}. */
  ClientQuota enter(Account account) throws Refused {
    ClientQuota quota = of(account);
    int own = quota.requests.incrementAndGet();
    int all = requests.incrementAndGet();
    if (own <= limits.maxRequestsPerClient()
        && all <= limits.maxRequests()
        && !holdsTooMuch(quota)) {
      return quota;
    }
    leave(quota);
    if (own > limits.maxRequestsPerClient()) {
      throw new Refused(
          Reason.OVERLOADED,
          "This sandbox has " + limits.maxRequestsPerClient() + " requests open.");
    }
    throw all > limits.maxRequests()
        ? new Refused(Reason.OVERLOADED, "The proxy has as many requests open as it may.")
        : tooMuchBuffered();
  }

  void leave(ClientQuota quota) {
    quota.requests.decrementAndGet();
    requests.decrementAndGet();
  }

  void buffer(ClientQuota quota, long moreBytes) {
    quota.bufferedBytes.addAndGet(moreBytes);
    bufferedBytes.addAndGet(moreBytes);
  }

  boolean holdsTooMuch(ClientQuota quota) {
    long own = quota.bufferedBytes.get();
    return own > maxBytesPerClient
        || (own > maxBytes / MODEST_PART && bufferedBytes.get() > maxBytes);
  }

  /** Returns whether the client is still within its bounds. */
  boolean chargeHeads(ClientQuota quota, long moreBytes) {
    long own = quota.headBytes.addAndGet(moreBytes);
    long all = headBytes.addAndGet(moreBytes);
    return own <= maxHeadBytes / 2 && (all <= maxHeadBytes || own <= maxHeadBytes / MODEST_PART);
  }

  /** Wide windows may promise away a third of a client's memory. */
  boolean takeWideWindow(ClientQuota quota) {
    long most = maxBytesPerClient / 3 / Leg.WIDE_WINDOW;
    return quota.wideWindows.getAndUpdate(taken -> taken < most ? taken + 1 : taken) < most;
  }

  /** A request that races with this goes uncounted for its client, but not in the totals. */
  public void forgetUnused() {
    byAccount.values().removeIf(ClientQuota::isUnused);
  }

  static Refused tooMuchBuffered() {
    return new Refused(Reason.OVERLOADED, "Too much of this sandbox's data is waiting to be read.");
  }

  ClientQuota of(Account account) {
    ClientQuota quota = byAccount.get(account);
    return quota != null
        ? quota
        : byAccount.computeIfAbsent(account, key -> new ClientQuota(limits, auditBytesPerSecond));
  }
}

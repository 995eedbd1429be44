package dev.postern.engine.quota;

import dev.postern.core.net.Limits;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** What one account is using, over all event loops. */
final class ClientQuota {
  final AtomicInteger requests = new AtomicInteger();
  final AtomicInteger wideWindows = new AtomicInteger();
  final AtomicLong bufferedBytes = new AtomicLong();
  final AtomicLong headBytes = new AtomicLong();

  /** Audit records of what reached no origin. */
  final TokenBucket refusals;

  /** Bytes of all its audit records. */
  final TokenBucket auditBytes;

  /** Bytes of its large audit records. While this is overdrawn, they are cut short. */
  final TokenBucket largeRecords = new TokenBucket(32 << 10, 16);

  final TokenBucket deniedCertificates;

  /** Bytes of {@code RequestPath.extraWork}, or as much parsing. A million take some 30 ms. */
  final TokenBucket work = new TokenBucket(1_000_000, 2);

  ClientQuota(Limits limits, long auditBytesPerSecond) {
    auditBytes = new TokenBucket(auditBytesPerSecond, 5);
    refusals = new TokenBucket(limits.maxRefusalsPerSecond(), 5);
    deniedCertificates = new TokenBucket(limits.maxDeniedCertificatesPerSecond(), 10);
  }

  boolean isUnused() {
    return requests.get() == 0
        && headBytes.get() == 0
        && refusals.isFull()
        && auditBytes.isFull()
        && largeRecords.isFull()
        && work.isFull()
        && deniedCertificates.isFull();
  }
}

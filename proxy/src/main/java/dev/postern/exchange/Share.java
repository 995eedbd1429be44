package dev.postern.exchange;

import dev.postern.net.Limits;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** What one client address is using, over all lanes. */
final class Share {
  final AtomicInteger requests = new AtomicInteger();
  final AtomicInteger wideWindows = new AtomicInteger();
  final AtomicLong bufferedBytes = new AtomicLong();
  final AtomicLong headBytes = new AtomicLong();

  /** Audit records of what reached no origin. */
  final Pace refusals;

  /** Bytes of all its audit records. */
  final Pace auditBytes;

  /** Bytes of its large audit records. While this is overdrawn, they are cut short. */
  final Pace largeRecords = new Pace(32 << 10, 16);

  final Pace deniedCertificates;

  /** Bytes of {@code RequestPath.extraWork}. A million take some 30 ms. */
  final Pace pathWork = new Pace(1_000_000, 2);

  Share(Limits limits, long auditBytesPerSecond) {
    auditBytes = new Pace(auditBytesPerSecond, 5);
    refusals = new Pace(limits.maxRefusalsPerSecond(), 5);
    deniedCertificates = new Pace(limits.maxDeniedCertificatesPerSecond(), 10);
  }

  boolean isUnused() {
    return requests.get() == 0
        && headBytes.get() == 0
        && refusals.isFull()
        && auditBytes.isFull()
        && largeRecords.isFull()
        && pathWork.isFull()
        && deniedCertificates.isFull();
  }
}

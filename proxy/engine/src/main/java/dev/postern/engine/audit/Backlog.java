package dev.postern.engine.audit;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The queue between the event loops and the writer. It is unbounded: the server admits no request
 * while the queue is congested or the log is down, so only open requests can add to it.
 */
final class Backlog {
  private static final Logger LOG = LoggerFactory.getLogger(Backlog.class);
  private static final long HIGH_WATER = 4 << 20;

  private final Journal journal;
  private final Queue<Event> events = new ConcurrentLinkedQueue<>();
  private final Queue<Runnable> waiters = new ConcurrentLinkedQueue<>();
  private final AtomicLong weight = new AtomicLong();
  private final AtomicLong refused = new AtomicLong();
  private volatile boolean available = true;
  private long downSinceMillis;

  Backlog(Journal journal) {
    this.journal = journal;
  }

  void add(Event event) {
    add(event, null);
  }

  /** Queues a record, which replaces its request's intent in the journal. */
  void add(Event event, Journal.@Nullable Entry intent) {
    weight.addAndGet(event.weight());
    events.add(journal.keep(event, intent));
  }

  @Nullable Event poll() {
    Event event = events.poll();
    if (event != null) {
      weight.addAndGet(-event.weight());
    }
    return event;
  }

  boolean isEmpty() {
    return events.isEmpty();
  }

  boolean available() {
    return available;
  }

  /** False while the log is down: requests must then be read so that they can be refused. */
  boolean congested() {
    return weight.get() > HIGH_WATER && available;
  }

  void whenDrained(Runnable waiter) {
    waiters.add(waiter);
    wakeWaiters();
  }

  void wakeWaiters() {
    while (!congested()) {
      Runnable waiter = waiters.poll();
      if (waiter == null) {
        return;
      }
      try {
        waiter.run();
      } catch (RuntimeException e) {
        LOG.debug("A waiter on the audit log failed", e);
      }
    }
  }

  void countRefusal() {
    refused.incrementAndGet();
  }

  /** At shutdown with the log down, journals the outage record for the next start to write. */
  synchronized void reportRefusals() {
    long count = refused.getAndSet(0);
    if (count > 0) {
      addOutage(count, downSinceMillis == 0 ? 0 : System.currentTimeMillis() - downSinceMillis);
    }
  }

  void down(String why) {
    boolean wasUp;
    synchronized (this) {
      wasUp = available;
      if (wasUp) {
        available = false;
        downSinceMillis = System.currentTimeMillis();
      }
    }
    wakeWaiters();
    if (wasUp) {
      logInBackground(() -> LOG.error("Refusing all requests: {}", why));
    }
  }

  /** Logs on a new thread, since stderr may be the same pipe on which the audit log is blocked. */
  static Thread logInBackground(Runnable log) {
    Thread report = AuditLog.daemon(log, "audit-report");
    report.start();
    return report;
  }

  /** Marks the log as up. Queues a record of the outage, or of refusals that raced with its end. */
  void up() {
    if (available && refused.get() == 0) {
      return;
    }
    boolean wasDown;
    long millis;
    synchronized (this) {
      wasDown = !available;
      millis = wasDown ? Math.max(0, System.currentTimeMillis() - downSinceMillis) : 0;
      available = true;
    }
    long count = refused.getAndSet(0);
    addOutage(count, millis);
    if (wasDown) {
      LOG.warn("The audit log is back; {} requests were refused meanwhile", count);
    }
  }

  synchronized void close() {
    available = false;
  }

  private void addOutage(long count, long millis) {
    add(Event.of("outage", out -> out.field("refused", count).field("duration_ms", millis)));
  }
}

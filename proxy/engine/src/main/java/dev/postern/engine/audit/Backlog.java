package dev.postern.engine.audit;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What the event loops and the writer share. The queue has no limit of its own: the server admits
 * no request while it is congested or down, so only those already in flight can add to it.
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

  /** Queues the record that takes the place of this intent. */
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

  /** Never while down: requests must then be read, to be refused. */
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

  /** The log stays down to the end. Leaves the summary of the outage to the next start. */
  synchronized void reportRefusals() {
    long count = refused.getAndSet(0);
    if (count > 0) {
      addOutage(count, downSinceMillis == 0 ? 0 : System.currentTimeMillis() - downSinceMillis);
    }
  }

  void down(String why) {
    boolean news;
    synchronized (this) {
      news = available;
      if (news) {
        available = false;
        downSinceMillis = System.currentTimeMillis();
      }
    }
    wakeWaiters();
    if (news) {
      // On a thread of its own: stderr may be the very pipe that is blocked.
      Thread report = new Thread(() -> LOG.error("Refusing all requests: {}", why), "audit-report");
      report.setDaemon(true);
      report.start();
    }
  }

  /** Writing works. Queues the summary of an outage, or of refusals that raced with its end. */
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

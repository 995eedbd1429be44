package dev.postern.engine.audit;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.StateFolder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The audit log as the proxy sees it. Any thread may call it, and only {@link #close} blocks. */
public final class AuditLog implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(AuditLog.class);

  /** The writer polls at this interval, so that adding a record needs no system call. */
  private static final long BATCH_NANOS = 50_000_000;

  /** A longer line counts as large. */
  public static final int ORDINARY_RECORD_BYTES = 1024;

  /** The size of the fields that the chain adds: {@code v} to {@code time}, and {@code prev}. */
  private static final int CHAIN_FIELDS_BYTES = 170;

  /** Beyond this, long paths could crowd other clients' intents out of the journal. */
  private static final int ROOM_FOR_LARGE_INTENTS = 128 << 10;

  private static final long LAST_SYNC_NANOS = 30_000_000_000L;

  /** How often to sign, and how long a write may block before the log counts as down. */
  record Intervals(Duration checkpointEvery, Duration stallAfter) {
    static final Intervals DEFAULT = new Intervals(Duration.ofSeconds(10), Duration.ofSeconds(3));
  }

  interface SinkOpener {
    Sink open() throws Misconfigured;
  }

  private final Journal journal;
  private final Backlog backlog;
  private final DiskQuota quota = new DiskQuota();
  private final ChainWriter writer;
  private final Deque<AutoCloseable> files;
  private final long stallNanos;
  private final Thread writing = daemon(this::write, "audit-writer");
  private final Thread watching = daemon(this::watch, "audit-watchdog");
  private volatile boolean closing;
  private volatile boolean whole;
  private final List<Consumer<Published>> followers = new CopyOnWriteArrayList<>();

  private AuditLog(
      StateFolder state,
      CheckpointKey key,
      Sink sink,
      Deque<AutoCloseable> files,
      Intervals intervals)
      throws IOException {
    this.files = files;
    journal = new Journal(state);
    files.push(journal::close);
    backlog = new Backlog(journal);
    writer =
        new ChainWriter(backlog, journal, quota, sink, state, key, intervals.checkpointEvery());
    stallNanos = intervals.stallAfter().toNanos();
  }

  /** Locks the state folder until {@link #close}, and resumes the chain where it stopped. */
  public static AuditLog open(AuditSettings settings, Path stateDir) throws Misconfigured {
    return open(settings, stateDir, stateDir);
  }

  /** Signs with the state folder's key, but locks only {@code chainDir}, which holds the chain. */
  public static AuditLog open(AuditSettings settings, Path stateDir, Path chainDir)
      throws Misconfigured {
    return open(settings, stateDir, chainDir, () -> Sink.open(settings), Intervals.DEFAULT);
  }

  static AuditLog open(
      AuditSettings settings, Path stateDir, Path chainDir, SinkOpener opener, Intervals intervals)
      throws Misconfigured {
    StateFolder keys = StateFolder.open(stateDir);
    StateFolder state = StateFolder.open(chainDir);
    Deque<AutoCloseable> files = new ArrayDeque<>();
    files.push(state.lock());
    try {
      CheckpointKey key = CheckpointKey.open(settings.signingKey(), keys);
      Sink sink = opener.open();
      files.push(sink);
      AuditLog log = new AuditLog(state, key, sink, files, intervals);
      log.writing.start();
      log.watching.start();
      return log;
    } catch (IOException e) {
      files.forEach(AuditLog::release);
      throw FileProblem.of(chainDir, "keep the audit chain's place and journal", e);
    } catch (Misconfigured e) {
      files.forEach(AuditLog::release);
      throw e;
    }
  }

  /** The log of the chain kept in this folder, if its last run has not stopped cleanly. */
  public static @Nullable Path unfinishedLog(Path chainDir) throws Misconfigured {
    try {
      SavedChainPosition saved = SavedChainPosition.read(StateFolder.open(chainDir));
      return saved == null || saved.closed() ? null : Path.of(saved.sink());
    } catch (IOException e) {
      throw FileProblem.of(chainDir, "read the audit chain's place", e);
    }
  }

  /** False while records cannot be written. Requests must then be refused. */
  public boolean available() {
    return backlog.available();
  }

  /** Whether records come faster than they are written. False while the log is down. */
  public boolean congested() {
    return backlog.congested();
  }

  /** Runs {@code waiter} once, on any thread, when the log is no longer congested. */
  public void whenDrained(Runnable waiter) {
    backlog.whenDrained(waiter);
  }

  /** False while the log is down, or the request's client has used up its disk quota. */
  public boolean accepts(RequestRecord record) {
    return backlog.available() && !quota.isUsedUp(record);
  }

  /**
   * Journals the request, so that it gets a record however the process ends. Call this before any
   * byte goes upstream; if it returns false, the request must be refused.
   */
  public boolean intend(RequestRecord record) {
    Event event = record.interruptedEvent(false);
    if (isLarge(event) && journal.usedBytes() > ROOM_FOR_LARGE_INTENTS) {
      event = record.interruptedEvent(true);
    }
    Journal.Entry kept = journal.storeIntent(event, record.intent());
    if (kept != null) {
      record.intent(kept);
    }
    return kept != null;
  }

  public void request(RequestRecord record) {
    request(record, false);
  }

  /**
   * Records a request that has ended; {@code brief} cuts a large record short. Returns about how
   * many bytes its line has, or would have if it were not cut.
   */
  public int request(RequestRecord record, boolean brief) {
    Event full = record.requestEvent(false);
    Event event = brief && isLarge(full) ? record.requestEvent(true) : full;
    quota.charge(record, sizeOf(event));
    add(event, record.intent());
    record.intent(null);
    publish(event, record, true);
    return sizeOf(full);
  }

  /** Passes on each record of a request or of a change, on the thread that made it. */
  public void follow(Consumer<Published> follower) {
    followers.add(follower);
  }

  /** As {@link #request}, for a request that is still open. */
  public int start(RequestRecord record, boolean brief) {
    Event full = record.startEvent(false);
    Event event = brief && isLarge(full) ? record.startEvent(true) : full;
    quota.charge(record, sizeOf(event));
    add(event, null);
    publish(event, record, false);
    return sizeOf(full);
  }

  /** Counts a request that was refused with no record, since the log did not accept one. */
  public void countUnrecorded(RequestRecord record) {
    if (!quota.countRefusal(record)) {
      backlog.countRefusal();
    }
  }

  public void policyLoaded(String name, String hash) {
    addPolicy(
        out -> out.field("result", "loaded").field("policy", name).field("policy_hash", hash));
  }

  public void policyFailed(String problems) {
    addPolicy(out -> out.field("result", "failed").field("error", problems, Event.MAX_LONG_TEXT));
  }

  /** A change to who may do what. Its fields are text, and {@code client} is a client's name. */
  public void control(String action, Map<String, String> fields) {
    Event event =
        Event.of(
            "control",
            out -> {
              out.field("action", action);
              fields.forEach(
                  (name, value) -> {
                    if (name.equals("client")) {
                      out.raw(",\"client\":{\"name\":").quoted(value).raw("}");
                    } else {
                      out.field(name, value, Event.MAX_LONG_TEXT);
                    }
                  });
            });
    add(event, null);
    publish(event, null, true);
  }

  private void publish(Event event, @Nullable RequestRecord record, boolean ended) {
    for (Consumer<Published> follower : followers) {
      follower.accept(new Published(event, record, ended));
    }
  }

  private void addPolicy(Consumer<JsonLines> fields) {
    add(Event.of("policy", fields), null);
  }

  /** Writes the queue and a final checkpoint. Gives up only if the sink is stalled. */
  @Override
  public synchronized void close() {
    if (closing) {
      return;
    }
    closing = true;
    LockSupport.unpark(writing);
    long began = System.nanoTime();
    boolean interrupted = false;
    while (writing.isAlive() && !givesUp(System.nanoTime() - began)) {
      try {
        writing.join(50);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    backlog.close();
    if (!whole) {
      backlog.reportRefusals();
      reportUnfinished();
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** After {@link #close}: whether the log has every record. If not, stderr has said so. */
  public boolean isWhole() {
    return whole;
  }

  private boolean givesUp(long waitedNanos) {
    return writer.hasWrittenAll()
        ? waitedNanos > LAST_SYNC_NANOS
        : stalled() && waitedNanos > stallNanos;
  }

  private void reportUnfinished() {
    Thread report =
        Backlog.logInBackground(
            () ->
                LOG.error(
                    "The audit log is incomplete: {} records are lost, and the next start with this state folder writes any others",
                    journal.unsaved()));
    try {
      report.join(500);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void add(Event event, Journal.@Nullable Entry intent) {
    backlog.add(event, intent);
    // A request with an intent has been recorded as interrupted, or will be.
    if (closing && intent == null && !writing.isAlive()) {
      whole = false;
      LOG.error("A record came after the audit log had closed, and is lost");
    }
  }

  static Thread daemon(Runnable task, String name) {
    Thread thread = new Thread(task, name);
    thread.setDaemon(true);
    return thread;
  }

  private static int sizeOf(Event event) {
    return event.text().length + CHAIN_FIELDS_BYTES;
  }

  private static boolean isLarge(Event event) {
    return sizeOf(event) > ORDINARY_RECORD_BYTES;
  }

  private void write() {
    try {
      while (!closing) {
        writer.drain();
        LockSupport.parkNanos(BATCH_NANOS);
      }
      whole = writer.finish();
    } finally {
      // Even a writer that dies of a bug leaves the proxy refusing.
      backlog.close();
      backlog.wakeWaiters();
      backlog.reportRefusals();
      files.forEach(AuditLog::release);
    }
  }

  private void watch() {
    while (writing.isAlive()) {
      LockSupport.parkNanos(stallNanos / 6);
      if (stalled() && !writer.hasWrittenAll()) {
        backlog.down("a write to the audit log is blocked");
      }
    }
  }

  private boolean stalled() {
    return writer.nanosSinceProgress() > stallNanos;
  }

  private static void release(AutoCloseable resource) {
    try {
      resource.close();
    } catch (Exception e) {
      LOG.debug("Cannot release a file of the audit log", e);
    }
  }
}

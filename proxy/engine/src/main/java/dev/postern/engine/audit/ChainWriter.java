package dev.postern.engine.audit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.Sha256;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.StateFolder;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves the backlog into the sink, on one thread. Lines that a sink would not take stay in the
 * buffer, and writing resumes at the very byte where it stopped. The journal keeps each record
 * until the sink has all of its line.
 */
final class ChainWriter {
  private static final Logger LOG = LoggerFactory.getLogger(ChainWriter.class);
  private static final int BATCH_BYTES = 64 << 10;

  /** What to do once the sink has taken the buffer up to {@code end}. */
  private record Pending(int end, Runnable onWritten) {}

  private final JsonLines lines = new JsonLines(2 * BATCH_BYTES);
  private final Queue<Pending> pending = new ArrayDeque<>();
  private final Backlog backlog;
  private final Journal journal;
  private final DiskQuota quota;
  private final Sink sink;
  private final CheckpointSyncer syncer;
  private final Chain chain;
  private final long checkpointNanos;
  private int written;
  private long lastCheckpoint = System.nanoTime();
  private boolean checkpointNow;
  private boolean syncDue;
  private boolean rotationDue;
  private volatile long lastProgress = System.nanoTime();
  private volatile boolean allWritten;

  ChainWriter(
      Backlog backlog,
      Journal journal,
      DiskQuota quota,
      Sink sink,
      StateFolder state,
      CheckpointKey key,
      Duration checkpointEvery)
      throws IOException {
    this.backlog = backlog;
    this.journal = journal;
    this.quota = quota;
    this.sink = sink;
    syncer = new CheckpointSyncer(sink, journal, state);
    checkpointNanos = checkpointEvery.toNanos();
    // A chain that cannot be resumed is signed at once, or a kill would look like tampering.
    checkpointNow = !sink.canResume();
    SavedChainPosition saved = SavedChainPosition.read(state);
    ChainPosition resumed = saved == null ? null : saved.resume(sink.name(), sink.tail().last());
    chain = new Chain(resumed != null ? resumed : ChainPosition.newChain(), key);
    new SavedChainPosition(chain.position(), false, sink.name()).save(state);
    ChainPosition lost =
        resumed != null ? null : saved != null ? saved.position() : sink.tail().last();
    recover(lost, saved != null && !saved.closed());
  }

  /** How long the writer has been stuck, or asleep. */
  long nanosSinceProgress() {
    return System.nanoTime() - lastProgress;
  }

  /** Whether the sink has the last checkpoint, and only the sync can be left to do. */
  boolean hasWrittenAll() {
    return allWritten;
  }

  /** Writes all that is waiting, or marks the log as down. */
  void drain() {
    lastProgress = System.nanoTime();
    try {
      writeBacklog();
    } catch (IOException e) {
      backlog.down("cannot write the audit log " + sink.name() + ": " + FileProblem.why(e));
    }
  }

  /** Writes the backlog, signs it, and marks the chain closed. Returns whether all that worked. */
  boolean finish() {
    sink.useReserve();
    try {
      quota.reportAll(backlog::add);
      writeBacklog();
      backlog.close();
      journal.seal().forEach(this::append);
      checkpoint("close");
      syncDue = false;
      flush();
      allWritten = true;
      sink.dropReserve(); // Saving the position may need the disk space.
      syncer.request(new SavedChainPosition(chain.position(), true, sink.name()));
    } catch (IOException e) {
      LOG.error("Cannot finish the audit log {}: {}", sink.name(), FileProblem.why(e));
    }
    return syncer.finish() && allWritten;
  }

  /** After an unclean stop, writes a "recovered" record and the records left in the journal. */
  private void recover(@Nullable ChainPosition lostChain, boolean leftOpen) {
    LogTail tail = sink.tail();
    List<Event> unwritten = journal.unwritten(sink.lastWritten());
    journal.setChain(chain.position());
    long lostRecords = journal.unsaved();
    byte[] torn = tail.torn().getBytes(ISO_8859_1);
    if (tail.needsLineBreak()) {
      lines.raw("\n");
    }
    if (!leftOpen && lostChain == null && torn.length + unwritten.size() + lostRecords == 0) {
      return;
    }
    Event recovered =
        Event.of(
            "recovered",
            out -> {
              if (lostChain != null) {
                out.field("lost_chain", lostChain.chain()).field("lost_seq", lostChain.seq());
              }
              if (lostRecords > 0) {
                out.field("lost_records", lostRecords);
              }
              if (torn.length > 0) {
                out.field("torn_bytes", torn.length).field("torn_sha256", Sha256.hex(torn));
              }
            });
    chain.append(recovered, lines);
    pending.add(new Pending(lines.length(), () -> journal.addUnsaved(-lostRecords)));
    unwritten.forEach(this::append);
    checkpoint("recovery");
  }

  private void writeBacklog() throws IOException {
    flush();
    do {
      fill();
      flush();
      backlog.up();
      boolean overfull = sink.isOverfull();
      quota.update(sink.freeBytes(), overfull, backlog::add);
      backlog.wakeWaiters();
    } while (!backlog.isEmpty());
  }

  private void fill() {
    long room = sink.room();
    while (lines.length() < Math.min(BATCH_BYTES, room)) {
      Event event = backlog.poll();
      if (event == null) {
        break;
      }
      append(event);
    }
    if (lines.length() >= room) {
      checkpoint("rotation");
      rotationDue = true;
    } else if (chain.unsigned()
        && (checkpointNow || System.nanoTime() - lastCheckpoint >= checkpointNanos)) {
      checkpoint("periodic");
    }
  }

  private void append(Event event) {
    long seq = chain.append(event, lines);
    Journal.Entry entry = event.entry();
    if (entry != null) {
      entry.stamp(seq);
    }
    pending.add(new Pending(lines.length(), () -> journal.release(event)));
  }

  private void checkpoint(String cause) {
    chain.checkpoint(cause, lines);
    lastCheckpoint = System.nanoTime();
    checkpointNow = false;
    syncDue = true;
  }

  private void flush() throws IOException {
    if (sink.reopenIfGone()) {
      // A line that was partly written to the old file is rewritten whole in the new one.
      while (written > 0 && lines.bytes()[written - 1] != '\n') {
        written--;
      }
      backlog.add(Event.of("reopened", out -> {}));
      checkpointNow = true;
      rotationDue = false;
    }
    while (written < lines.length()) {
      int count = sink.write(lines.bytes(), written, lines.length() - written);
      if (count > 0) {
        written += count;
        while (!pending.isEmpty() && pending.element().end() <= written) {
          pending.remove().onWritten().run();
        }
        lastProgress = System.nanoTime();
      } else {
        // A full pipe that was inherited in non-blocking mode.
        LockSupport.parkNanos(1_000_000);
      }
    }
    lines.clear();
    written = 0;
    if (rotationDue) {
      rotationDue = false;
      sink.rotate();
    }
    if (syncDue) {
      syncDue = false;
      syncer.request(new SavedChainPosition(chain.position(), false, sink.name()));
    }
  }
}

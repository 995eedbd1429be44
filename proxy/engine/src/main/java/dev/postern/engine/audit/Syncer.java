package dev.postern.engine.audit;

import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.StateFolder;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Brings a checkpoint onto the disk: the log, the journal, and then the bookmark that points at it.
 * That can take seconds, so it has a thread of its own, and records go on being written.
 */
final class Syncer {
  private static final Logger LOG = LoggerFactory.getLogger(Syncer.class);

  private final Sink sink;
  private final Journal journal;
  private final StateFolder state;
  private final AtomicReference<@Nullable SavedChainPosition> newest = new AtomicReference<>();
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(
          task -> {
            Thread syncing = new Thread(task, "audit-sync");
            syncing.setDaemon(true);
            return syncing;
          });
  private volatile boolean failed;

  Syncer(Sink sink, Journal journal, StateFolder state) {
    this.sink = sink;
    this.journal = journal;
    this.state = state;
  }

  /** A checkpoint that is still waiting is covered by this one. */
  void request(SavedChainPosition bookmark) {
    if (newest.getAndSet(bookmark) == null) {
      thread.execute(this::sync);
    }
  }

  /** Waits for what was requested. Returns whether the disk has taken all of the log. */
  boolean finish() {
    CompletableFuture.runAsync(thread::shutdown, thread).join();
    return !failed;
  }

  private void sync() {
    SavedChainPosition bookmark = newest.getAndSet(null);
    try {
      sink.sync();
    } catch (IOException e) {
      // Linux drops what it could not write back, and does not say which lines those were.
      LOG.error("Cannot sync the audit log {}: {}", sink.name(), FileProblem.why(e));
      journal.addUnsaved(failed ? 0 : 1);
      failed = true;
      return;
    }
    try {
      journal.sync();
      if (bookmark != null) {
        bookmark.save(state);
      }
    } catch (IOException e) {
      // The older bookmark is still true: it says that more lines may follow.
      LOG.warn("Cannot note the audit chain's place in the state folder: {}", FileProblem.why(e));
    }
  }
}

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
 * Makes a checkpoint durable: syncs the log and the journal, then saves the chain's position. That
 * can take seconds, so it runs on its own thread while records are still written.
 */
final class CheckpointSyncer {
  private static final Logger LOG = LoggerFactory.getLogger(CheckpointSyncer.class);

  private final Sink sink;
  private final Journal journal;
  private final StateFolder state;
  private final AtomicReference<@Nullable SavedChainPosition> newest = new AtomicReference<>();
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(task -> AuditLog.daemon(task, "audit-sync"));
  private volatile boolean failed;

  CheckpointSyncer(Sink sink, Journal journal, StateFolder state) {
    this.sink = sink;
    this.journal = journal;
    this.state = state;
  }

  /** Schedules a sync, which supersedes any that is still waiting. */
  void request(SavedChainPosition saved) {
    if (newest.getAndSet(saved) == null) {
      thread.execute(this::sync);
    }
  }

  /** Waits for the requested syncs. Returns whether the whole log is on disk. */
  boolean finish() {
    CompletableFuture.runAsync(thread::shutdown, thread).join();
    return !failed;
  }

  private void sync() {
    SavedChainPosition saved = newest.getAndSet(null);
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
      if (saved != null) {
        saved.save(state);
      }
    } catch (IOException e) {
      // The position saved earlier is still valid: it says that more lines may follow.
      LOG.warn("Cannot note the audit chain's place in the state folder: {}", FileProblem.why(e));
    }
  }
}

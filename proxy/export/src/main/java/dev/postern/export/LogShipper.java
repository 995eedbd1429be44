package dev.postern.export;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.postern.core.net.Backoff;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.LogFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Feeds an exporter from the log's files, one batch at a time and in order. The files are its
 * queue, so an outage costs no memory, loses nothing that they still hold, and slows no request.
 */
public final class LogShipper implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LogShipper.class);
  private static final int BATCH_BYTES = 256 << 10;
  private static final Duration POLL = Duration.ofMillis(200);
  private static final Duration LAST_TRY = Duration.ofSeconds(5);

  private final String destination;
  private final LogFiles files;
  private final AuditExporter exporter;
  private final ExportPosition position;
  private final Thread thread = new Thread(this::run, "audit-export");
  private final CountDownLatch closing = new CountDownLatch(1);
  private volatile long unsentBytes;
  private volatile boolean failing;

  public LogShipper(
      String destination, LogFiles files, AuditExporter exporter, ExportPosition position) {
    this.destination = destination;
    this.files = files;
    this.exporter = exporter;
    this.position = position;
    thread.setDaemon(true);
    thread.start();
  }

  /** How much of the log has yet to arrive. */
  public double unsentBytes() {
    return (double) unsentBytes;
  }

  public boolean isFailing() {
    return failing;
  }

  /** Call it after the log has closed, so that the last checkpoint goes too. */
  @Override
  public void close() {
    closing.countDown();
    Uninterruptibles.joinUninterruptibly(thread, LAST_TRY);
    exporter.close();
  }

  private void run() {
    Backoff backoff = new Backoff(Duration.ofMillis(500), Duration.ofSeconds(10));
    try (position) {
      for (boolean last = false; !last; ) {
        boolean wasClosing = closing.getCount() == 0;
        Duration pause = POLL;
        try {
          ship();
          if (backoff.isFailing()) {
            LOG.info("The audit log reaches {} again", destination);
          }
          backoff.reset();
        } catch (IOException | Misconfigured | RuntimeException e) {
          if (!backoff.isFailing()) {
            LOG.warn(
                "Cannot copy the audit log to {}, and will try again: {}",
                destination,
                e.getMessage());
          }
          pause = backoff.nextPause();
        }
        failing = backoff.isFailing();
        last = Uninterruptibles.awaitUninterruptibly(closing, pause) && wasClosing;
      }
    } catch (IOException e) {
      LOG.debug("Cannot release the export's position", e);
    }
  }

  private void ship() throws IOException, Misconfigured {
    if (!position.claim()) {
      return;
    }
    List<LogFiles.Part> parts = files.parts();
    position.keepOnly(parts);
    unsentBytes =
        parts.stream().mapToLong(part -> Math.max(0, part.size() - position.of(part))).sum();
    for (LogFiles.Part part : parts) {
      while (position.of(part) < part.size()) {
        String text = part.lines(position.of(part), BATCH_BYTES);
        if (text.isEmpty()) {
          break;
        }
        exporter.export(text.lines().toList());
        position.advance(part, text.length());
        unsentBytes = Math.max(0, unsentBytes - text.length());
      }
    }
  }
}

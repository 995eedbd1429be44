package dev.postern.app.cli;

import static java.util.Objects.requireNonNull;

import dev.postern.app.config.AuditCopies;
import dev.postern.app.config.Config;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.audit.LogFiles;
import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.StateFolder;
import dev.postern.export.ExportPosition;
import dev.postern.export.LogShipper;
import dev.postern.export.OtlpExporter;
import dev.postern.export.StdoutExporter;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens a proxy's audit log, and starts what copies it. The copying stops after the log does. */
final class AuditWiring {
  private static final Logger LOG = LoggerFactory.getLogger(AuditWiring.class);
  private static final long RECOVERY_SECONDS = 30;

  private final Config config;
  private final @Nullable LogSlots slots;
  private final List<LogShipper> shippers = new ArrayList<>();
  private final AuditLog log;

  AuditWiring(Config config, @Nullable ExecSession session, Metrics metrics, Deque<Runnable> stops)
      throws Misconfigured {
    this.config = config;
    AuditCopies copies = config.auditCopies();
    slots = copies.folder() == null ? null : new LogSlots(config, copies.folder());
    stops.push(() -> shippers.forEach(LogShipper::close));
    List<LogFiles.Part> earlier = copies.stdout() ? earlierParts() : List.of();
    Path file = config.audit().file();
    if (session != null) {
      log = session.audit();
    } else if (slots == null) {
      log = AuditLog.open(config.audit(), config.stateDir());
    } else {
      claimStateFolder(stops);
      OpenLog slot = slots.firstFree();
      log = slot.log();
      file = slot.file();
    }
    stops.push(log::close);
    if (session == null && slots != null) {
      recoverOthers(slots, stops);
    }
    if (session == null && copies.stdout()) {
      List<Path> own = List.of(requireNonNull(file));
      shippers.add(
          new LogShipper(
              "stdout",
              new LogFiles(() -> own),
              new StdoutExporter(),
              ExportPosition.after(earlier)));
    }
    if (copies.otlp() != null) {
      Path home = slots == null ? config.stateDir() : slots.folder();
      LogShipper otlp =
          new LogShipper(
              copies.otlp().server().toString(),
              files(),
              new OtlpExporter(copies.otlp(), config.upstream().caFiles(), System.getenv()),
              ExportPosition.keptIn(StateFolder.open(home.resolve("export"))));
      shippers.add(otlp);
      metrics.gauge(
          "postern_audit_unexported_bytes",
          "Audit records that the collector does not have yet",
          otlp::unsentBytes);
      metrics.gauge(
          "postern_audit_export_failing",
          "1 while the collector cannot be reached, or refuses",
          () -> otlp.isFailing() ? 1 : 0);
    }
  }

  AuditLog log() {
    return log;
  }

  /** Those of every proxy with this configuration, running or not. */
  LogFiles files() {
    return new LogFiles(
        () -> {
          List<Path> logs = new ArrayList<>(LogSlots.ofExec(config).logs());
          if (slots != null) {
            logs.addAll(slots.logs());
          } else if (config.audit().file() != null
              && Files.exists(config.audit().file().getParent())) {
            logs.add(config.audit().file());
          }
          return logs;
        });
  }

  private List<LogFiles.Part> earlierParts() throws Misconfigured {
    try {
      return files().parts();
    } catch (IOException e) {
      throw new Misconfigured("the audit log cannot be read: " + FileProblem.why(e), e);
    }
  }

  /** The log's own lock would do this, if its chain were kept there. */
  private void claimStateFolder(Deque<Runnable> stops) throws Misconfigured {
    StateFolder.Lock lock = StateFolder.open(config.stateDir()).lock();
    stops.push(
        () -> {
          try {
            lock.close();
          } catch (IOException e) {
            LOG.debug("The state folder's lock ends with the process", e);
          }
        });
  }

  /** Again and again, since the proxy that this one replaces may yet be killed. */
  @SuppressWarnings("FutureReturnValueIgnored") // The task catches what it throws.
  private static void recoverOthers(LogSlots slots, Deque<Runnable> stops) {
    ScheduledExecutorService timer =
        Executors.newSingleThreadScheduledExecutor(
            new DefaultThreadFactory("audit-recovery", true));
    stops.push(timer::shutdown);
    timer.scheduleWithFixedDelay(
        () -> {
          try {
            slots.recoverKilled();
          } catch (Misconfigured | RuntimeException e) {
            LOG.warn("A killed proxy's records must wait: {}", e.getMessage());
          }
        },
        0,
        RECOVERY_SECONDS,
        TimeUnit.SECONDS);
  }
}

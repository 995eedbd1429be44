package dev.postern.control.live;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditLog;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** All that can be changed while the proxy runs, and the timer that ends what has expired. */
public final class LiveControl implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LiveControl.class);
  private static final long SWEEP_MILLIS = 250;

  /** What the rest of the proxy does when something here changes. */
  public interface Effects {
    /** Open requests must be decided again. */
    void changed();

    void clientEnded(String clientId);

    /** Called on an event loop. */
    void asked(PendingApproval approval);
  }

  public final Changes changes;
  public final RecentRecords recent = new RecentRecords();
  public final TokenSpend tokens = new TokenSpend();
  public final Clients clients;
  public final GrantBook grants;
  public final ApprovalQueue approvals;

  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("expiry", true));
  private volatile @Nullable Effects effects;

  /**
   * Loads what was stored.
   *
   * @param commandFlags those with which a command finds this proxy; null unless its sandbox is to
   *     be told of such commands
   */
  public LiveControl(
      Store store,
      AuditLog audit,
      ClientSettings callers,
      Predicate<String> policyIsLoaded,
      Duration askTimeout,
      @Nullable String commandFlags)
      throws Misconfigured {
    changes = new Changes(store, audit, Clock.systemUTC());
    grants = new GrantBook(changes, recent, commandFlags);
    approvals =
        new ApprovalQueue(changes, askTimeout, commandFlags, approval -> effects().asked(approval));
    clients = new Clients(callers, changes, policyIsLoaded, this::clientEnded);
    audit.follow(recent);
    audit.follow(tokens);
  }

  /** Call this before the first request. */
  public void start(Effects given) {
    effects = given;
    endOrphans();
    timer.scheduleWithFixedDelay(this::sweep, 0, SWEEP_MILLIS, TimeUnit.MILLISECONDS);
  }

  public void reload(ClientSettings settings) {
    clients.reload(settings);
    endOrphans();
    changed();
  }

  /** Makes a change reach the requests that are open. */
  public void changed() {
    effects().changed();
  }

  @Override
  public void close() {
    timer.shutdown();
    if (!Uninterruptibles.awaitTerminationUninterruptibly(timer, 5, TimeUnit.SECONDS)) {
      LOG.warn("What expired last may be recorded only at the next start");
    }
    changes.store.close();
  }

  /** A client can leave the config while the proxy is stopped. */
  private void endOrphans() {
    Sets.union(grants.clientIds(), approvals.clientIds()).stream()
        .filter(clients::isGone)
        .forEach(this::clientEnded);
  }

  public void clientEnded(String clientId) {
    recent.clientEnded(clientId);
    grants.clientEnded(clientId);
    approvals.clientEnded(clientId);
    effects().clientEnded(clientId);
  }

  private void sweep() {
    try {
      boolean clientsEnded = clients.endExpired();
      if (grants.endExpired() || clientsEnded) {
        changed();
      }
      approvals.sweep();
    } catch (RuntimeException e) {
      LOG.error("Ending what has expired failed", e); // Thrown on, it would end all later sweeps.
    }
  }

  private Effects effects() {
    return requireNonNull(effects);
  }
}

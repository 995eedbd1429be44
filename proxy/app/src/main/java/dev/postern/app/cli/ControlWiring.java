package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.app.config.ConfigLoader;
import dev.postern.app.config.ConfigWatcher;
import dev.postern.control.live.ClientSettings;
import dev.postern.control.live.LiveControl;
import dev.postern.control.live.PendingApproval;
import dev.postern.control.live.Store;
import dev.postern.control.service.ControlApi;
import dev.postern.control.service.ControlServer;
import dev.postern.control.service.ControlSettings;
import dev.postern.control.service.ReviewApi;
import dev.postern.control.service.SocketPaths;
import dev.postern.control.service.Webhook;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.audit.LogFiles;
import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.secret.Secrets;
import dev.postern.engine.server.ProxyServer;
import dev.postern.engine.state.StateFolder;
import dev.postern.engine.toolenv.Shell;
import dev.postern.engine.upstream.OwnCalls;
import dev.postern.engine.upstream.OwnEndpoints;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Joins live control to the rest of a proxy: its store, its API, its webhook and the config file.
 */
final class ControlWiring {
  private static final Logger LOG = LoggerFactory.getLogger(ControlWiring.class);

  private final Config config;
  private final @Nullable ExecSession session;
  private final Deque<Runnable> stops;
  private final LivePolicies policies;
  private final LiveControl live;

  ControlWiring(
      Config config,
      @Nullable ExecSession session,
      AuditLog audit,
      LivePolicies policies,
      Deque<Runnable> stops)
      throws Misconfigured {
    this.config = config;
    this.session = session;
    this.stops = stops;
    this.policies = policies;
    live =
        new LiveControl(
            session == null ? Store.open(StateFolder.open(config.stateDir())) : Store.inMemory(),
            audit,
            session == null ? config.clients() : new ClientSettings(List.of(), null, false),
            name -> policies.get().find(name) != null,
            config.limits().askTimeout(),
            session == null ? null : commandFlags());
    stops.push(live::close);
  }

  LiveControl live() {
    return live;
  }

  /** Returns the address of the API over TLS, if it has one. */
  @Nullable InetSocketAddress start(
      ProxyServer server, Secrets secrets, OwnCalls calls, OwnEndpoints own, LogFiles logs)
      throws Misconfigured {
    ControlSettings.Hook hook = config.control().webhook();
    Webhook webhook = hook == null ? null : new Webhook(hook, calls, System.getenv());
    if (webhook != null) {
      stops.push(webhook::close);
    }
    live.start(
        new LiveControl.Effects() {
          @Override
          public void changed() {
            server.revalidate();
          }

          @Override
          public void clientEnded(String clientId) {
            secrets.clientEnded(clientId);
          }

          @Override
          public void asked(PendingApproval approval) {
            if (webhook != null) {
              webhook.accept(approval);
            }
            if (session != null) {
              System.err.println(
                  "postern: a request waits for approval "
                      + approval.id()
                      + "; see postern approval list"
                      + commandFlags());
            }
          }
        });
    ControlServer api = new ControlServer(new ControlApi(live, own::addPort));
    stops.push(api::close);
    InetSocketAddress review = config.kubernetes() == null ? null : config.kubernetes().review();
    if (review != null && session == null) {
      own.addPort(api.listen(review, new ReviewApi(live, logs)).getPort());
    }
    ControlSettings.Listener listener = config.control().listener();
    try {
      api.listen(SocketPaths.of(config.stateDir(), session == null ? null : session.run()));
    } catch (Misconfigured noSocket) {
      // Some shared folders hold no sockets. Without one, a client could not be revoked.
      if (session == null && listener == null && config.clients().temporary() != null) {
        throw noSocket;
      }
      LOG.warn("{}; so no command can grant, approve or revoke", noSocket.getMessage());
    }
    if (listener == null) {
      return null;
    }
    // Under exec, a `postern run` may be there.
    InetSocketAddress bound = session == null ? api.listen(listener) : listener.address();
    own.addPort(bound.getPort());
    return bound;
  }

  void followConfig(Path file, Metrics metrics) throws Misconfigured {
    if (!Files.isRegularFile(file)) {
      return; // A pipe can be read only once.
    }
    ConfigWatcher watcher =
        new ConfigWatcher(
            file,
            config,
            clients -> {
              policies.expect(clients);
              live.reload(clients);
            });
    stops.push(watcher::close);
    metrics.gauge(
        "postern_config_load_failed",
        "1 while the config file's clients cannot be reloaded",
        () -> watcher.hasFailed() ? 1 : 0);
    metrics.gauge(
        "postern_config_restart_needed",
        "1 while the config file has a change that needs a restart",
        () -> watcher.needsRestart() ? 1 : 0);
  }

  private String commandFlags() {
    boolean usual = config.stateDir().equals(ConfigLoader.defaultState(System.getenv()));
    return usual ? "" : " --state-dir " + Shell.quote(config.stateDir().toString());
  }
}

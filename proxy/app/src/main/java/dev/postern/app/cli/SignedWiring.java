package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.control.live.LiveControl;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.tls.ClientTrust;
import dev.postern.engine.tls.Reloaded;
import dev.postern.engine.upstream.OwnCalls;
import dev.postern.signed.SignedClients;
import dev.postern.substrate.ActorCheck;
import java.nio.file.Path;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Joins the clients that have a certificate or a token to the listed ones, and to live control. */
final class SignedWiring {
  private static final Logger LOG = LoggerFactory.getLogger(SignedWiring.class);

  private final LiveControl live;
  private final @Nullable Reloaded<ClientTrust> trust;
  private final SignedClients clients;

  SignedWiring(Config config, LiveControl live, OwnCalls calls, Deque<Runnable> stops)
      throws Misconfigured {
    this.live = live;
    Path file = config.listenTls() == null ? null : config.listenTls().clientCa();
    Reloaded<ClientTrust> roots =
        file == null ? null : new Reloaded<>(List.of(file), () -> ClientTrust.load(file));
    trust = roots;
    clients =
        new SignedClients(
            live.clients,
            live.clients::signed,
            () -> roots == null ? null : roots.get(),
            liveness(config, stops),
            calls,
            new SignedClients.Effects(live::changed, live::clientEnded));
  }

  ClientAuthenticator authenticator() {
    return clients;
  }

  /** For a timer, once live control has started. */
  void tidy() {
    try {
      if (trust != null && trust.refresh()) {
        live.changed();
      }
      clients.tidy();
    } catch (RuntimeException e) {
      LOG.error("Refreshing identities failed", e); // Thrown on, it would end all later runs.
    }
  }

  private static SignedClients.Liveness liveness(Config config, Deque<Runnable> stops)
      throws Misconfigured {
    if (config.substrate() == null) {
      return id -> CompletableFuture.allOf();
    }
    ActorCheck actors = ActorCheck.open(config.substrate());
    stops.push(actors::close);
    return actors::requireRunning;
  }
}

package dev.postern.signed;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import com.github.benmanes.caffeine.cache.RemovalCause;
import com.google.common.base.Suppliers;
import com.google.common.collect.Comparators;
import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.identity.Evidence;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.tls.ClientTrust;
import dev.postern.engine.upstream.OwnCalls;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Identifies callers by a client certificate or a signed token, and leaves the rest to the listed
 * clients. A caller that shows a certificate is judged by that alone.
 */
public final class SignedClients implements ClientAuthenticator {
  /** The start of any JSON object, in base64. */
  private static final String TOKEN_START = "ey";

  /** Past this, some clients' leases and grants are left to run out by themselves. */
  private static final int MAX_FOLLOWED = 200_000;

  /** What is asked of the platform, each time, about a certificate's SPIFFE id. */
  public interface Liveness {
    /** Fails with the refusal. */
    CompletableFuture<?> require(String spiffeId);
  }

  /** What the rest of the proxy does when something here changes. */
  public record Effects(Runnable keysChanged, Consumer<String> clientEnded) {}

  private final ClientAuthenticator listed;
  private final Supplier<List<ClientEntry>> entries;
  private final Liveness liveness;
  private final Effects effects;
  private final Supplier<ClientCertificates> certificates;
  private final Supplier<SignedTokens> tokens;

  /** The latest expiry that each client has shown. */
  private final Supplier<Cache<String, Instant>> present = Suppliers.memoize(this::newPresent);

  private List<ClientEntry> tidiedUnder = List.of();

  /** Nothing is built, and no library loaded, until there is a signed entry or a certificate. */
  public SignedClients(
      ClientAuthenticator listed,
      Supplier<List<ClientEntry>> entries,
      Supplier<@Nullable ClientTrust> trust,
      Liveness liveness,
      OwnCalls calls,
      Effects effects) {
    this.listed = listed;
    this.entries = entries;
    this.liveness = liveness;
    this.effects = effects;
    certificates = Suppliers.memoize(() -> new ClientCertificates(trust));
    tokens = Suppliers.memoize(() -> new SignedTokens(calls, effects.keysChanged()));
  }

  @Override
  public CompletableFuture<Client> authenticate(Evidence evidence) {
    return identify(evidence, liveness);
  }

  @Override
  public @Nullable Client recognize(Evidence evidence) {
    return ClientAuthenticator.ifKnown(identify(evidence, id -> CompletableFuture.allOf()));
  }

  /**
   * Refreshes keys, and ends the clients that have expired or lost their entry. One thread only.
   */
  public void tidy() {
    List<ClientEntry> now = entries.get();
    if (now.isEmpty() && tidiedUnder.isEmpty()) {
      return;
    }
    tokens.get().tidy(now);
    certificates.get().tidy();
    present.get().cleanUp();
    if (!now.equals(tidiedUnder)) {
      tidiedUnder = now;
      Set<String> names = now.stream().map(ClientEntry::name).collect(Collectors.toSet());
      for (String id : present.get().asMap().keySet()) {
        if (!names.contains(ClientEntry.nameOf(id))) {
          present.get().invalidate(id);
          effects.clientEnded().accept(id);
        }
      }
    }
  }

  private CompletableFuture<Client> identify(Evidence evidence, Liveness check) {
    List<ClientEntry> now = entries.get();
    if (!evidence.chain().isEmpty()) {
      try {
        ClientCertificates.Svid svid = certificates.get().verify(evidence.chain());
        Identity identity = ClientCertificates.identify(svid, now);
        return admit(identity, evidence)
            .thenCompose(client -> check.require(svid.id()).thenApply(alive -> client));
      } catch (Refused why) {
        return CompletableFuture.failedFuture(why);
      }
    }
    CompletableFuture<Client> caller = listed.authenticate(evidence);
    String password = evidence.password();
    if (!caller.isCompletedExceptionally()
        || now.isEmpty()
        || password == null
        || !password.startsWith(TOKEN_START)) {
      return caller;
    }
    return tokens.get().identify(password, now).thenCompose(identity -> admit(identity, evidence));
  }

  private CompletableFuture<Client> admit(Identity identity, Evidence evidence) {
    if (!identity.entry().admits(evidence.source())) {
      return CompletableFuture.failedFuture(
          new Refused(Reason.UNKNOWN_CLIENT, "This client may not call from this address."));
    }
    Client client = identity.at(evidence.source());
    Instant known = present.get().getIfPresent(client.id());
    if (known == null || known.isBefore(identity.expires())) {
      present.get().asMap().merge(client.id(), identity.expires(), Comparators::max);
    }
    return CompletableFuture.completedFuture(client);
  }

  private Cache<String, Instant> newPresent() {
    return Caffeine.newBuilder()
        .maximumSize(MAX_FOLLOWED)
        .expireAfter(
            Expiry.<String, Instant>writing(
                (id, expires) -> Duration.between(Instant.now(), expires)))
        .<String, Instant>removalListener(
            (id, expires, cause) -> {
              // A client that has come back with a newer identity has not ended.
              if (id != null
                  && cause == RemovalCause.EXPIRED
                  && present.get().getIfPresent(id) == null) {
                effects.clientEnded().accept(id);
              }
            })
        .build();
  }
}

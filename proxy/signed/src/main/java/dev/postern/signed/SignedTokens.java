package dev.postern.signed;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.nimbusds.jose.jwk.JWK;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.identity.TokenRule;
import dev.postern.core.net.Sha256;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.upstream.OwnCalls;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Finds the client that a token identifies. A good token's signature is checked once. */
final class SignedTokens {
  /** It holds while the entries and the issuer's keys are those that it was checked against. */
  private record Verified(
      Identity identity, List<ClientEntry> entries, IssuerKeys issuer, List<JWK> keys) {}

  private final OwnCalls calls;
  private final Runnable onChange;
  private final Map<TokenRule.KeySource, IssuerKeys> issuers = new ConcurrentHashMap<>();
  private final Cache<String, Verified> byHash =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumSize(20_000)
          .expireAfterAccess(Duration.ofSeconds(30))
          .build();

  SignedTokens(OwnCalls calls, Runnable onChange) {
    this.calls = calls;
    this.onChange = onChange;
  }

  /** Waits only for a token whose key is not known, and then only if a fetch is allowed. */
  CompletableFuture<Identity> identify(String text, List<ClientEntry> entries) {
    String hash = Sha256.hex(text.getBytes(UTF_8));
    Verified known = byHash.getIfPresent(hash);
    if (known != null
        && known.entries().equals(entries)
        && known.keys().equals(known.issuer().current())) {
      return unlessExpired(known.identity());
    }
    try {
      SignedToken token = SignedToken.parse(text);
      CompletableFuture<?>[] fetches =
          rules(entries)
              .filter(token::isFrom)
              .map(this::issuerOf)
              .filter(issuer -> !token.hasKeyIn(issuer.current()))
              .map(IssuerKeys::refresh)
              .toArray(CompletableFuture<?>[]::new);
      return CompletableFuture.allOf(fetches).thenCompose(done -> verify(token, hash, entries));
    } catch (Refused why) {
      return CompletableFuture.failedFuture(why);
    }
  }

  /** Keeps the keys of these entries fresh, and forgets all others. */
  void tidy(List<ClientEntry> entries) {
    if (issuers.keySet().retainAll(rules(entries).map(TokenRule::keys).toList())) {
      byHash.invalidateAll(); // Their keys are no longer refreshed.
    }
    rules(entries).map(this::issuerOf).forEach(IssuerKeys::refreshIfOld);
    byHash.cleanUp();
  }

  /** The first entry that accepts it. */
  private CompletableFuture<Identity> verify(
      SignedToken token, String hash, List<ClientEntry> entries) {
    Refused refusal = SignedToken.refusal("is from an issuer that is no client's");
    for (ClientEntry entry : entries) {
      TokenRule rule = entry.jwt();
      if (rule != null && token.isFrom(rule)) {
        IssuerKeys issuer = issuerOf(rule);
        List<JWK> keys = issuer.current();
        try {
          token.requireSignature(keys);
          Identity identity = token.identify(entry, rule);
          byHash.put(hash, new Verified(identity, entries, issuer, keys));
          return unlessExpired(identity);
        } catch (Refused why) {
          refusal = why;
        }
      }
    }
    return CompletableFuture.failedFuture(refusal);
  }

  private static CompletableFuture<Identity> unlessExpired(Identity identity) {
    return Instant.now().isBefore(identity.expires())
        ? CompletableFuture.completedFuture(identity)
        : CompletableFuture.failedFuture(SignedToken.refusal("has expired"));
  }

  private IssuerKeys issuerOf(TokenRule rule) {
    return issuers.computeIfAbsent(rule.keys(), source -> new IssuerKeys(source, calls, onChange));
  }

  private static Stream<TokenRule> rules(List<ClientEntry> entries) {
    return entries.stream().map(ClientEntry::jwt).filter(Objects::nonNull);
  }
}

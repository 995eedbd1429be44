package dev.postern.signed;

import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.RSAKey;
import dev.postern.core.identity.TokenRule;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.upstream.OwnCalls;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.text.ParseException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One issuer's public keys. Whatever tokens come, they are fetched at most once in a pause. */
final class IssuerKeys {
  private static final Logger LOG = LoggerFactory.getLogger(IssuerKeys.class);
  private static final Duration PAUSE = Duration.ofSeconds(10);
  private static final Duration FRESH = Duration.ofMinutes(5);

  /** Or blocking the issuer would keep a withdrawn key in force for ever. */
  private static final Duration STALE = Duration.ofHours(1);

  private static final int MIN_RSA_BITS = 2048;

  private final TokenRule.KeySource source;
  private final OwnCalls calls;
  private final Runnable onChange;
  private CompletableFuture<Void> fetch = CompletableFuture.allOf();
  private long triedNanos = System.nanoTime() - PAUSE.toNanos();
  private volatile long fetchedNanos = System.nanoTime() - STALE.toNanos();

  /** Replaced only when the keys differ. */
  private volatile List<JWK> keys = List.of();

  IssuerKeys(TokenRule.KeySource source, OwnCalls calls, Runnable onChange) {
    this.source = source;
    this.calls = calls;
    this.onChange = onChange;
  }

  /** Empty while there are none to be believed. */
  List<JWK> current() {
    return keys;
  }

  void refreshIfOld() {
    if (isOver(FRESH, fetchedNanos)) {
      var unused = refresh();
    }
  }

  /** The fetch that is under way, a new one, or the last if its pause is not over. Never fails. */
  synchronized CompletableFuture<Void> refresh() {
    if (fetch.isDone() && isOver(PAUSE, triedNanos)) {
      triedNanos = System.nanoTime();
      fetch =
          CompletableFuture.runAsync(
              this::fetch, task -> new DefaultThreadFactory("jwks", true).newThread(task).start());
    }
    return fetch;
  }

  private void fetch() {
    List<JWK> found;
    try {
      found = download();
      fetchedNanos = System.nanoTime();
    } catch (SecretUnavailable | ParseException | RuntimeException e) {
      LOG.warn(
          "No keys from {}: {}",
          source.url(),
          e instanceof SecretUnavailable ? e.getMessage() : "the answer is not a JWK set");
      found = isOver(STALE, fetchedNanos) ? List.of() : keys;
    }
    if (!found.equals(keys)) {
      keys = found;
      onChange.run();
    }
  }

  private List<JWK> download() throws SecretUnavailable, ParseException {
    OwnCalls.Answer answer =
        calls.send(
            new OwnCalls.Call(
                source.url(), Map.of("Accept", "application/json"), "", source.opened()));
    if (answer.status() != 200) {
      throw new SecretUnavailable("the answer has status " + answer.status());
    }
    return JWKSet.parse(answer.body()).toPublicJWKSet().getKeys().stream()
        .filter(key -> !(key instanceof RSAKey) || key.size() >= MIN_RSA_BITS)
        .toList();
  }

  private static boolean isOver(Duration span, long sinceNanos) {
    return System.nanoTime() - sinceNanos >= span.toNanos();
  }
}

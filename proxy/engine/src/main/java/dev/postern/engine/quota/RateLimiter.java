package dev.postern.engine.quota;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.postern.core.identity.Client;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Rate;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Refused;
import java.time.Duration;

/** Enforces a rule's {@code rate} for each client. Buckets go by name, so a reload refills none. */
public final class RateLimiter {
  private record Key(String client, String policy, String rule, Rate rate) {}

  /** A bucket that is left alone for a whole period is full, and can be forgotten. */
  private final Cache<Key, TokenBucket> buckets =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .expireAfter(Expiry.<Key, TokenBucket>accessing((key, unused) -> key.rate().period()))
          .build();

  public void take(Client client, Decision decision) throws Refused {
    Rule rule = decision.rule();
    Rate rate = decision.bounds().rate();
    if (rule == null || rate == null) {
      return;
    }
    Key key = new Key(client.id(), decision.policy().name(), rule.name(), rate);
    long wait =
        buckets.get(key, unused -> new TokenBucket(rate.requests(), rate.period())).tryTake();
    if (wait > 0) {
      throw Refused.slowed(
          "Rule \"%s\" allows %s.".formatted(rule.name(), rate.text()), Duration.ofNanos(wait));
    }
  }
}

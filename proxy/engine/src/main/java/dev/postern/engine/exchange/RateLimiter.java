package dev.postern.engine.exchange;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import com.github.benmanes.caffeine.cache.Ticker;
import dev.postern.core.identity.Client;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Rate;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Refused;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A token bucket for each client and rule. It goes by the rule's name, so a reload refills none.
 */
public final class RateLimiter {
  private record Key(String client, String policy, String rule, Rate rate) {}

  private final Ticker ticker;

  /** When each bucket will be full again. One that is left for a whole period is full. */
  private final Cache<Key, AtomicLong> fullAt;

  public RateLimiter(Ticker ticker) {
    this.ticker = ticker;
    this.fullAt =
        Caffeine.newBuilder()
            .ticker(ticker)
            .executor(Runnable::run)
            .expireAfter(Expiry.<Key, AtomicLong>accessing((key, unused) -> key.rate().period()))
            .build();
  }

  void take(Client client, Policy policy, Rule rule) throws Refused {
    Rate rate = rule.bounds().rate();
    if (rate == null) {
      return;
    }
    long now = ticker.read();
    long cost = rate.period().toNanos() / rate.requests();
    AtomicLong bucket =
        fullAt.get(
            new Key(client.id(), policy.name(), rule.name(), rate), key -> new AtomicLong(now));
    long before;
    long debt;
    do {
      before = bucket.get();
      debt = Math.max(0, before - now) + cost;
      if (debt > rate.period().toNanos()) {
        throw Refused.slowed(
            "Rule \"%s\" allows %s.".formatted(rule.name(), rate.text()),
            Duration.ofNanos(debt).minus(rate.period()));
      }
    } while (!bucket.compareAndSet(before, now + debt));
  }
}

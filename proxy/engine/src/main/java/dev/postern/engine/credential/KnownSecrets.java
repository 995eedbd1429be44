package dev.postern.engine.credential;

import com.github.benmanes.caffeine.cache.Ticker;
import dev.postern.core.net.Host;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.CredentialHosts;
import dev.postern.core.policy.HostPattern;
import dev.postern.core.policy.Injection;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.Rule;
import dev.postern.core.policy.SecretRef;
import dev.postern.engine.secret.Secret;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The secrets that each host may have been sent, for any client. A host can store a header and
 * serve it later, on another rule, to another client, or after a rotation. Any thread may call it.
 */
public final class KnownSecrets {
  /** About what a block costs in its form and in the index, with its share of the filter. */
  private static final int BYTES_PER_BLOCK = 200;

  /** A secret used within this time is never evicted, even over the budget. */
  private static final long IN_USE_NANOS = TimeUnit.MINUTES.toNanos(1);

  /** A value of the credential that a rule attaches. */
  public record Value(Rule rule, Secret secret) {
    private Credential credential() {
      return Objects.requireNonNull(rule.credential());
    }

    private Key key() {
      return new Key(secret, credential().injection(), rule.selector().host());
    }
  }

  private record Key(Secret secret, Injection place, HostPattern hosts) {
    @Override
    public int hashCode() {
      return 31 * secret.hashCode() + hosts.host().hashCode();
    }
  }

  private static final class Entry {
    final Value value;
    final List<SecretPattern> patterns;
    final long weight;
    volatile long lastUsed;

    Entry(Value value, Key key, long now) {
      this.value = value;
      lastUsed = now;
      patterns = SecretPattern.of(key.secret(), key.place(), key.hosts());
      weight =
          patterns.stream()
              .flatMap(pattern -> pattern.forms().stream())
              .mapToLong(form -> form.text().length + form.blocks().size() * (long) BYTES_PER_BLOCK)
              .sum();
    }

    boolean isAmbiguous() {
      return patterns.stream().anyMatch(SecretPattern::ambiguous);
    }

    boolean isReplacedBy(Entry next) {
      return !next.isAmbiguous()
          && next.value.key().hosts().equals(value.key().hosts())
          && next.value.credential().name().equals(value.credential().name());
    }
  }

  private record MaskedHosts(PolicySet policies, CredentialHosts hosts) {}

  private final Ticker ticker;
  private final long maxBytes;
  private final boolean followsOtherRuns;

  /** A key is put here only once the index has it. */
  private final Map<Key, Entry> entries = new ConcurrentHashMap<>();

  private volatile SecretIndex index = new SecretIndex(List.of());
  private volatile @Nullable MaskedHosts masked;

  /** Over {@code maxBytes}, the idlest values of the sources with the most are forgotten. */
  public KnownSecrets(long maxBytes, boolean followsOtherRuns) {
    this(maxBytes, followsOtherRuns, Ticker.systemTicker());
  }

  KnownSecrets(long maxBytes, boolean followsOtherRuns, Ticker ticker) {
    this.ticker = ticker;
    this.maxBytes = maxBytes;
    this.followsOtherRuns = followsOtherRuns;
  }

  /** Whether an earlier run, or another proxy, may have sent secrets that are not known here. */
  public boolean followsOtherRuns() {
    return followsOtherRuns;
  }

  /** Whether any policy attaches a masked credential on this host, or did. */
  public boolean masks(Host host, PolicySet policies) {
    MaskedHosts known = masked;
    return !(known != null && known.policies().equals(policies) ? known : follow(policies))
        .hosts()
        .on(host)
        .isEmpty();
  }

  SecretIndex index() {
    return index;
  }

  /** An index that has these values, and all others that are known. */
  SecretIndex with(List<Value> values) {
    long now = ticker.read();
    // Read the index before the keys: a value evicted from this index has lost its key too.
    SecretIndex current = index;
    for (Value value : values) {
      Entry entry = entries.get(value.key());
      if (entry == null) {
        return add(values);
      }
      // Coarse, so that event loops do not fight over the cache line.
      if (now - entry.lastUsed > IN_USE_NANOS / 60) {
        entry.lastUsed = now;
      }
    }
    return current.equals(index) ? current : add(values);
  }

  private synchronized SecretIndex add(List<Value> values) {
    Map<Key, Entry> added = new HashMap<>();
    for (Value value : values) {
      Entry known = entries.get(value.key());
      if (known == null) {
        added.computeIfAbsent(value.key(), key -> new Entry(value, key, ticker.read()));
      } else {
        known.lastUsed = ticker.read();
      }
    }
    if (!added.isEmpty()) {
      List<Entry> removed = overBudget();
      // A short value that has been replaced must not go on refusing responses.
      for (Entry old : entries.values()) {
        if (old.isAmbiguous()
            && !values.contains(old.value)
            && added.values().stream().anyMatch(old::isReplacedBy)) {
          removed.add(old);
        }
      }
      change(removed, added);
    }
    return index;
  }

  /**
   * Each source's values rank by the bytes of its newer ones. So a client that has one credential
   * mint without end evicts that credential's old values, and not another's only one.
   */
  private List<Entry> overBudget() {
    record Ranked(Entry entry, long rank) {}
    long now = ticker.read();
    List<Ranked> newestFirst = new ArrayList<>();
    entries.values().forEach(entry -> newestFirst.add(new Ranked(entry, now - entry.lastUsed)));
    newestFirst.sort(Comparator.comparingLong(Ranked::rank));
    Map<SecretRef, Long> bytesOfSource = new HashMap<>();
    List<Ranked> fairly = new ArrayList<>();
    for (Ranked aged : newestFirst) {
      Entry entry = aged.entry();
      SecretRef source = entry.value.credential().source();
      fairly.add(new Ranked(entry, bytesOfSource.merge(source, entry.weight, Long::sum)));
    }
    fairly.sort(Comparator.comparingLong(Ranked::rank));
    List<Entry> over = new ArrayList<>();
    long bytes = 0;
    for (Ranked one : fairly) {
      bytes += one.entry().weight;
      if (bytes > maxBytes && now - one.entry().lastUsed >= IN_USE_NANOS) {
        over.add(one.entry());
      }
    }
    return over;
  }

  private void change(List<Entry> removed, Map<Key, Entry> added) {
    Set<SecretPattern> patterns = Collections.newSetFromMap(new IdentityHashMap<>());
    for (Entry entry : removed) {
      entries.remove(entry.value.key());
      patterns.addAll(entry.patterns);
    }
    index =
        new SecretIndex(
            index,
            patterns,
            added.values().stream().flatMap(one -> one.patterns.stream()).toList());
    entries.putAll(added);
  }

  /** A credential that was removed stays masked. Only {@code mask: false} ends that. */
  private synchronized MaskedHosts follow(PolicySet policies) {
    List<Rule> rules = new ArrayList<>();
    Set<SecretRef> unmasked = new HashSet<>();
    Set<SecretRef> stillMasked = new HashSet<>();
    for (Policy policy : policies.all()) {
      for (Rule rule : policy.credentialHosts().all()) {
        Credential credential = Objects.requireNonNull(rule.credential());
        (credential.masked() ? stillMasked : unmasked).add(credential.source());
        if (credential.masked()) {
          rules.add(rule);
        }
      }
    }
    unmasked.removeAll(stillMasked);
    List<Entry> removed = new ArrayList<>(entries.values());
    removed.removeIf(entry -> !unmasked.contains(entry.value.credential().source()));
    if (!removed.isEmpty()) {
      change(removed, Map.of());
    }
    entries.values().forEach(entry -> rules.add(entry.value.rule()));
    MaskedHosts now = new MaskedHosts(policies, new CredentialHosts(rules));
    masked = now;
    return now;
  }
}

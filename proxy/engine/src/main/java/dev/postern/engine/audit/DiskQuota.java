package dev.postern.engine.audit;

import dev.postern.core.identity.Client;
import java.net.InetAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Divides the last free space on the log's disk. While space is low, a client is refused once its
 * records total half of what is still free. So one client can take at most a third. While the log
 * has more files than it may keep, each client has a fixed allowance, so that none can push out the
 * records of others.
 */
final class DiskQuota {
  private static final Logger LOG = LoggerFactory.getLogger(DiskQuota.class);
  private static final long LOW_BYTES = 64 << 20;

  /** A client that has written less than this is never refused. */
  private static final long MODEST_BYTES = 64 << 10;

  private static final long OVERFULL_BYTES = 16 << 20;
  private static final int MAX_CLIENTS = 4096;

  private record Key(InetAddress source, @Nullable String client) {
    static Key of(RequestRecord record) {
      Client client = record.client();
      return new Key(record.source(), client == null ? null : client.id());
    }
  }

  private static final class Usage {
    final @Nullable Client client;
    final AtomicLong bytes = new AtomicLong();
    final AtomicLong refused = new AtomicLong();

    // Only the writer's thread touches these two.
    long reported;
    long sinceMillis;

    Usage(@Nullable Client client) {
      this.client = client;
    }
  }

  private final Map<Key, Usage> byClient = new ConcurrentHashMap<>();
  private volatile boolean low;
  private volatile long allowedBytes = Long.MAX_VALUE;
  private long mostFree;

  void charge(RequestRecord record, int bytes) {
    if (low) {
      Usage usage = byClient.computeIfAbsent(Key.of(record), key -> new Usage(record.client()));
      usage.bytes.addAndGet(bytes);
    }
  }

  boolean isUsedUp(RequestRecord record) {
    return overdrawn(record) != null;
  }

  /** Counts a refusal, and returns true, if the client's quota is used up. */
  boolean countRefusal(RequestRecord record) {
    Usage usage = overdrawn(record);
    if (usage != null) {
      usage.refused.incrementAndGet();
    }
    return usage != null;
  }

  /** Called by the writer between batches. {@code log} receives the outage records that are due. */
  void update(long freeBytes, boolean overfull, Consumer<Event> log) {
    low = overfull || freeBytes < LOW_BYTES;
    mostFree = freeBytes < LOW_BYTES ? Math.max(mostFree, freeBytes) : 0;
    // Where old records are removed as fast as new ones come, nobody is filling the disk.
    boolean filling = mostFree - freeBytes >= freeBytes / 4;
    // On a full disk the next write fails, and the log is down for everyone.
    boolean full = freeBytes < MODEST_BYTES;
    long ofDisk = filling && !full ? Math.max(MODEST_BYTES, freeBytes / 2) : Long.MAX_VALUE;
    allowedBytes = Math.min(ofDisk, overfull ? OVERFULL_BYTES : Long.MAX_VALUE);
    byClient.forEach(
        (key, usage) -> {
          // Outage records use space too, so the next is written once the total has doubled.
          if (usage.refused.get() > usage.reported || usage.bytes.get() <= allowedBytes) {
            report(key, usage, log);
          }
          if (!low || (byClient.size() > MAX_CLIENTS && usage.bytes.get() <= MODEST_BYTES)) {
            byClient.remove(key);
          }
        });
  }

  void reportAll(Consumer<Event> log) {
    byClient.forEach((key, usage) -> report(key, usage, log));
  }

  private @Nullable Usage overdrawn(RequestRecord record) {
    Usage usage = low ? byClient.get(Key.of(record)) : null;
    return usage != null && usage.bytes.get() > allowedBytes ? usage : null;
  }

  private static void report(Key key, Usage usage, Consumer<Event> log) {
    long count = usage.refused.getAndSet(0);
    if (count == 0) {
      return;
    }
    long now = System.currentTimeMillis();
    if (usage.reported == 0) {
      usage.sinceMillis = now;
      LOG.error(
          "The audit log's disk is nearly full, or it has all the files that it may keep; refusing the client at {}, which has written too much",
          key.source().getHostAddress());
    }
    long millis = Math.max(0, now - usage.sinceMillis);
    usage.reported += count;
    usage.sinceMillis = now;
    log.accept(
        Event.of(
            "outage",
            out ->
                RequestRecord.encodeClient(out, key.source(), usage.client)
                    .field("refused", count)
                    .field("duration_ms", millis)));
  }
}

package dev.postern.control.live;

import dev.postern.engine.audit.AuditLog;
import java.security.SecureRandom;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes a change last, and records it in the audit chain with who made it. */
public final class Changes {
  private static final Logger LOG = LoggerFactory.getLogger(Changes.class);
  private static final SecureRandom RANDOM = new SecureRandom();

  final Store store;
  private final AuditLog audit;
  private final InstantSource clock;

  public Changes(Store store, AuditLog audit, InstantSource clock) {
    this.store = store;
    this.audit = audit;
    this.clock = clock;
  }

  static String randomHex(int bytes) {
    byte[] random = new byte[bytes];
    RANDOM.nextBytes(random);
    return HexFormat.of().formatHex(random);
  }

  Instant now() {
    return clock.instant().truncatedTo(ChronoUnit.MILLIS);
  }

  /** The record comes first, so that no kill leaves access that the chain does not show. */
  void add(
      String kind,
      String id,
      @Nullable Object entry,
      String action,
      Actor by,
      Map<String, String> fields)
      throws ControlException {
    if (!audit.available()) {
      throw new ControlException(503, "the audit log cannot be written, so nothing is allowed");
    }
    record(action, id, by, fields);
    store.put(kind, id, entry);
  }

  /** For what has already stopped working in memory, whatever becomes of this. */
  void remove(String kind, String id, String action, Actor by, Map<String, String> fields)
      throws ControlException {
    record(action, id, by, fields);
    try {
      store.put(kind, id, null);
    } catch (ControlException e) {
      throw new ControlException(
          e.status(), "it has ended, but may be back after a restart: " + e.getMessage());
    }
  }

  /** For a change that no caller waits for. */
  static void unattended(ControlException failure) {
    LOG.error("{}", failure.getMessage());
  }

  public void record(String action, @Nullable String id, Actor by, Map<String, String> fields) {
    Map<String, String> all = new TreeMap<>(fields);
    all.put("by", by.name());
    all.compute("id", (key, none) -> id);
    all.compute("on_behalf_of", (key, none) -> by.onBehalfOf());
    audit.control(action, all);
  }

  /** Waits until the disk has every change. No event loop may call it. */
  public void sync() throws ControlException {
    store.sync();
  }
}

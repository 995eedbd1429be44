package dev.postern.control.live;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.identity.Client;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.audit.Published;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.audit.Verdict;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The last audit records, for the console and for making a grant from a refusal. Refusals are kept
 * apart from the rest, and no client can push out another's by itself.
 */
public final class RecentRecords implements Consumer<Published> {
  private static final int HALF_BYTES = 512 * 1024;
  private static final int OVERHEAD_BYTES = 200;

  record Found(Client client, JsonNode record) {}

  private record Item(String id, @Nullable Client client, Published.Text text) {
    int bytes() {
      return text.bytes() + OVERHEAD_BYTES;
    }

    String owner() {
      return client == null ? "" : client.id();
    }
  }

  /** The oldest first. */
  private static final class Ring {
    final Deque<Item> items = new ArrayDeque<>();
    long bytes;

    void add(Item item) {
      items.add(item);
      bytes += item.bytes();
    }

    Item removeOldest() {
      Item item = items.remove();
      bytes -= item.bytes();
      return item;
    }
  }

  private final long maxRefusalBytes = Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 32);
  private final Map<String, Item> open = new HashMap<>();
  private final Map<String, Item> refusals = new LinkedHashMap<>();
  private final Map<String, Ring> refusalsByClient = new HashMap<>();
  private long refusalBytes;

  /**
   * The rest are copied into two buffers in turn. As objects they would outlive a young collection,
   * and a busy proxy would then fill its whole heap with them.
   */
  private ByteBuffer newer = ByteBuffer.allocate(HALF_BYTES);

  private ByteBuffer older = ByteBuffer.allocate(HALF_BYTES);

  @Override
  public synchronized void accept(Published record) {
    RequestRecord request = record.request();
    Item item =
        new Item(
            request == null ? "" : request.id(),
            request == null ? null : request.client(),
            record.text());
    if (!record.hasEnded()) {
      if (item.bytes() <= 2 * AuditLog.ORDINARY_RECORD_BYTES && open.size() < 1000) {
        open.put(item.id(), item);
      }
      return;
    }
    if (!open.isEmpty()) {
      open.remove(item.id());
    }
    if (request != null && request.decision() == Verdict.DENY) {
      addRefusal(item);
      return;
    }
    if (!item.text().writeTo(newer)) {
      ByteBuffer full = newer;
      newer = older.clear();
      older = full;
      item.text().writeTo(newer);
    }
  }

  /** A JSON array of those from this time on, and of the requests that are still open. */
  public String since(Instant time) {
    List<Published.Text> texts = new ArrayList<>();
    synchronized (this) {
      for (ByteBuffer half : List.of(older, newer)) {
        for (ByteBuffer rest = half.duplicate().flip(); rest.hasRemaining(); ) {
          texts.add(Published.Text.readFrom(rest));
        }
      }
      refusals.values().forEach(item -> texts.add(item.text()));
      texts.removeIf(text -> text.timeMillis() < time.toEpochMilli());
      open.values().forEach(item -> texts.add(item.text()));
    }
    return texts.stream()
        .sorted(Comparator.comparingLong(Published.Text::timeMillis))
        .map(Published.Text::json)
        .collect(joining(",", "[", "]"));
  }

  synchronized Found find(String id) throws ControlException {
    Item item = refusals.get(id);
    if (item == null) {
      throw ControlException.notFound(
          "there is no recent denial " + id + "; if it is an old one, have the request sent again");
    }
    if (item.client() == null) {
      throw ControlException.invalid("request " + id + " came from no known client");
    }
    try {
      return new Found(item.client(), ControlJson.MAPPER.readTree(item.text().json()));
    } catch (JsonProcessingException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Its refusals must not be granted to a later client of the same name. */
  public synchronized void clientEnded(String clientId) {
    while (refusalsByClient.containsKey(clientId)) {
      dropOldestOf(clientId);
    }
  }

  private void addRefusal(Item item) {
    Ring own = refusalsByClient.computeIfAbsent(item.owner(), owner -> new Ring());
    own.add(item);
    refusals.put(item.id(), item);
    refusalBytes += item.bytes();
    while (own.bytes > maxRefusalBytes / 4) {
      dropOldestOf(item.owner());
    }
    while (refusalBytes > maxRefusalBytes) {
      dropOldestOf(refusals.values().iterator().next().owner());
    }
  }

  private void dropOldestOf(String owner) {
    Ring ring = requireNonNull(refusalsByClient.get(owner));
    Item item = ring.removeOldest();
    refusals.remove(item.id());
    refusalBytes -= item.bytes();
    if (ring.items.isEmpty()) {
      refusalsByClient.remove(owner);
    }
  }
}

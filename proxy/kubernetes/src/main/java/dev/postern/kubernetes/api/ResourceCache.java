package dev.postern.kubernetes.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** A snapshot of each object that one watch selects. Any thread may read them. */
public final class ResourceCache<T> implements ResourceWatcher.Listener {
  private final Function<JsonNode, T> reader;
  private final Runnable onChange;
  private volatile Map<String, T> byUid = Map.of();
  private boolean listed;

  public ResourceCache(Function<JsonNode, T> reader, Runnable onChange) {
    this.reader = reader;
    this.onChange = onChange;
  }

  public Collection<T> snapshots() {
    return byUid.values();
  }

  public boolean hasListed() {
    return listed;
  }

  @Override
  public boolean needsItems() {
    return true;
  }

  @Override
  public void listed(JsonNode items) {
    Map<String, T> all = new ConcurrentHashMap<>();
    items.forEach(item -> all.put(uid(item), reader.apply(item)));
    byUid = all;
    listed = true;
    onChange.run();
  }

  @Override
  public void changed(JsonNode object, boolean deleted) {
    if (deleted) {
      byUid.remove(uid(object));
      onChange.run();
      return;
    }
    T snapshot = reader.apply(object);
    if (!snapshot.equals(byUid.put(uid(object), snapshot))) {
      onChange.run();
    }
  }

  private static String uid(JsonNode object) {
    return object.required("metadata").required("uid").asText();
  }
}

package dev.postern.kubernetes.node;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kubernetes.api.ResourceWatcher;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;

/** A snapshot of each object that one watch selects. */
final class ResourceCache implements ResourceWatcher.Listener {
  private final Function<JsonNode, ResourceSnapshot> reader;
  private final Runnable onChange;
  private Map<String, ResourceSnapshot> byUid = Map.of();

  ResourceCache(Function<JsonNode, ResourceSnapshot> reader, Runnable onChange) {
    this.reader = reader;
    this.onChange = onChange;
  }

  Collection<ResourceSnapshot> snapshots() {
    return byUid.values();
  }

  @Override
  public boolean needsItems() {
    return true;
  }

  @Override
  public void listed(JsonNode items) {
    Map<String, ResourceSnapshot> all = new HashMap<>();
    items.forEach(item -> all.put(uid(item), reader.apply(item)));
    byUid = all;
    onChange.run();
  }

  @Override
  public void changed(JsonNode object, boolean deleted) {
    if (deleted) {
      byUid.remove(uid(object));
      onChange.run();
      return;
    }
    ResourceSnapshot snapshot = reader.apply(object);
    if (!snapshot.equals(byUid.put(uid(object), snapshot))) {
      onChange.run();
    }
  }

  private static String uid(JsonNode object) {
    return object.required("metadata").required("uid").asText();
  }
}

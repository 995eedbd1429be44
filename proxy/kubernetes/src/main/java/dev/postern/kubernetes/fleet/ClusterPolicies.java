package dev.postern.kubernetes.fleet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.PolicyText;
import dev.postern.core.policy.PolicyWatcher;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.ResourceCache;
import dev.postern.kubernetes.api.ResourceQuery;
import dev.postern.kubernetes.api.Watches;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Supplies a {@link PolicyWatcher} with the EgressPolicies, and with the chart's policies. */
public final class ClusterPolicies {
  private final PolicyWatcher watcher;
  private final BiConsumer<List<PolicyObject>, PolicySet> onLoaded;
  private final ResourceCache<PolicyObject> objects =
      new ResourceCache<>(PolicyObject::of, this::supply);
  private final ResourceCache<List<PolicyText>> chart =
      new ResourceCache<>(ClusterPolicies::textsIn, this::supply);
  private final CompletableFuture<Boolean> loaded = new CompletableFuture<>();
  private final @Nullable ResourceQuery configMap;

  /**
   * @param configMap holds the chart's policies; null if they are files, or there are none
   * @param onLoaded gets the objects, and the policies in force once they have been loaded
   */
  public ClusterPolicies(
      @Nullable ResourceQuery configMap,
      PolicyWatcher watcher,
      BiConsumer<List<PolicyObject>, PolicySet> onLoaded) {
    this.configMap = configMap;
    this.watcher = watcher;
    this.onLoaded = onLoaded;
  }

  public void start(Watches watches) {
    watches.follow(new ResourceQuery(Kind.POLICY, "", ResourceQuery.Selector.ALL, ""), objects);
    if (configMap != null) {
      watches.follow(configMap, chart);
    }
  }

  /** Completes once the cluster's policies are first in force. */
  public CompletableFuture<Boolean> loaded() {
    return loaded;
  }

  public static List<PolicyText> textsIn(JsonNode configMap) {
    return configMap.path("data").properties().stream()
        .map(file -> new PolicyText(file.getKey(), file.getValue().asText(), false))
        .toList();
  }

  private void supply() {
    if (!objects.hasListed() || (configMap != null && !chart.hasListed())) {
      return; // With only a part, a policy could seem to have lost one that it extends.
    }
    Map<String, PolicyText> texts = new TreeMap<>();
    chart.snapshots().forEach(files -> files.forEach(text -> texts.put(text.fileName(), text)));
    List<PolicyObject> all = List.copyOf(objects.snapshots());
    for (PolicyObject object : all) {
      // Admission refuses such a pair. If one comes about, every proxy must choose alike.
      if (!texts.containsKey(object.name() + ".yaml")) {
        texts.putIfAbsent(object.text().fileName(), object.text());
      }
    }
    watcher.supply(
        List.copyOf(texts.values()),
        policies -> {
          loaded.complete(true);
          onLoaded.accept(all, policies);
        });
  }
}

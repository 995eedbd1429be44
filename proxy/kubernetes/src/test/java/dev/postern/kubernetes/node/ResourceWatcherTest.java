package dev.postern.kubernetes.node;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.api.ResourceQuery;
import dev.postern.kubernetes.api.ResourceWatcher;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The watcher as the injector uses it. {@link NodeIdentityTest} covers the proxy's use. */
class ResourceWatcherTest implements ResourceWatcher.Listener {
  final FakeApi api = new FakeApi();
  final List<String> seen = new CopyOnWriteArrayList<>();
  final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();

  @AfterEach
  void stop() {
    thread.shutdownNow();
  }

  @Test
  void listenerThatNeedsNoItemsGetsShortListsAndHearsOfEachGap() {
    var query = ResourceQuery.named(Kind.CONFIG_MAP, "", "trust");
    thread.execute(new ResourceWatcher(query, api, thread, this)::list);

    FakeApi.Call list = api.open("configmaps", false);
    list.lists();
    FakeApi.Call watch = api.open("configmaps", true);
    String object = "{'metadata': {'namespace': 'team', 'resourceVersion': '2'}}";
    watch.sends("{'type': 'BOOKMARK', 'object': " + object + "}");
    watch.sends("{'type': 'DELETED', 'object': " + object + "}");
    watch.sends("{'type': 'ERROR', 'object': {'code': 410}}");
    api.open("configmaps", false).lists();
    api.open("configmaps", true);

    assertThat(list.target()).endsWith("metadata.name%3Dtrust&limit=1");
    assertThat(watch.target()).endsWith("resourceVersion=1").doesNotContain("limit");
    assertThat(seen).containsExactly("listed", "deleted in team", "listed");
  }

  @Override
  public boolean needsItems() {
    return false;
  }

  @Override
  public void listed(JsonNode items) {
    seen.add("listed");
  }

  @Override
  public void changed(JsonNode object, boolean deleted) {
    seen.add((deleted ? "deleted in " : "changed in ") + KubeJson.namespace(object));
  }
}

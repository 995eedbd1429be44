package dev.postern.kubernetes.injector;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A watch that only tells in which namespace something changed. It holds no objects. */
final class ChangeWatch implements Watcher<GenericKubernetesResource> {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeWatch.class);

  private final Kind kind;
  private final Supplier<Watch> opener;
  private final Consumer<String> changed;
  private volatile @Nullable Watch watch;
  private volatile boolean stopped = true;
  private String lastProblem = "";

  /** An empty namespace stands for all. */
  ChangeWatch(
      KubernetesClient client,
      Kind kind,
      String namespace,
      @Nullable String labels,
      @Nullable String name,
      Consumer<String> changed) {
    this.kind = kind;
    this.changed = changed;
    var type =
        new ResourceDefinitionContext.Builder()
            .withGroup(kind.group)
            .withVersion(kind.version)
            .withKind(kind.title)
            .withPlural(kind.plural)
            .withNamespaced(kind != Kind.NAMESPACE)
            .build();
    opener =
        () -> {
          var all = client.genericKubernetesResources(type);
          var scope = namespace.isEmpty() ? all.inAnyNamespace() : all.inNamespace(namespace);
          var named = name == null ? scope : scope.withField("metadata.name", name);
          var chosen = labels == null ? named : named.withLabelSelector(labels);
          // A watch from no version is a streaming list, which an older etcd cannot serve.
          var now = chosen.list(new ListOptionsBuilder().withLimit(1L).build()).getMetadata();
          return chosen.watch(
              new ListOptionsBuilder().withResourceVersion(now.getResourceVersion()).build(), this);
        };
  }

  /** Whether it began anew. It fails for as long as the kind's CRD is not installed. */
  boolean watchIfStopped() {
    if (!stopped) {
      return false;
    }
    stopped = false;
    try {
      watch = opener.get();
      lastProblem = "";
      return true;
    } catch (RuntimeException e) {
      stopped = true;
      String problem = ApiObjects.explain(e);
      if (!problem.equals(lastProblem)) {
        LOG.warn("Cannot watch {} yet, and will try again: {}", kind.plural, problem);
      }
      lastProblem = problem;
      return false;
    }
  }

  void close() {
    Watch open = watch;
    if (open != null) {
      open.close();
    }
  }

  @Override
  public void eventReceived(Action action, GenericKubernetesResource object) {
    if (action != Action.BOOKMARK && action != Action.ERROR) {
      changed.accept(
          kind == Kind.NAMESPACE
              ? object.getMetadata().getName()
              : object.getMetadata().getNamespace());
    }
  }

  @Override
  public void onClose(WatcherException cause) {
    stopped = true;
  }
}

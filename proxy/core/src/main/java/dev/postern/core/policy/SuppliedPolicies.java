package dev.postern.core.policy;

import static java.util.Objects.requireNonNullElse;

import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Tracks the policies that arrive as texts. Only {@link #supply} may be called on any thread. */
final class SuppliedPolicies {
  private record Delivery(List<PolicyText> texts, Consumer<PolicySet> onLoaded) {}

  private final AtomicReference<@Nullable Delivery> next = new AtomicReference<>();
  private final Map<PolicyText, WatchedFile> current = new LinkedHashMap<>();
  private Consumer<PolicySet> onLoaded = policies -> {};

  void supply(List<PolicyText> texts, Consumer<PolicySet> then) {
    next.set(new Delivery(texts, then));
  }

  Collection<WatchedFile> files() {
    return current.values();
  }

  /**
   * Takes in the newest delivery, and adds each text with a new revision to {@code revised}.
   * Returns whether a text is gone.
   */
  boolean poll(ToLongFunction<WatchedFile> room, Set<Path> revised) {
    Delivery delivery = next.getAndSet(null);
    Map<Path, WatchedFile> gone = new HashMap<>();
    Set<PolicyText> known = Set.of();
    if (delivery != null) {
      known = Set.copyOf(current.keySet());
      current.values().forEach(file -> gone.put(file.path(), file));
      current.clear();
      for (PolicyText text : delivery.texts()) {
        current.put(
            text, requireNonNullElse(gone.remove(text.path()), new WatchedFile(text.path())));
      }
      onLoaded = delivery.onLoaded();
    }
    for (Map.Entry<PolicyText, WatchedFile> entry : current.entrySet()) {
      WatchedFile file = entry.getValue();
      boolean isNew = delivery != null && !known.contains(entry.getKey());
      if (file.poll(entry.getKey(), isNew, () -> room.applyAsLong(file))) {
        revised.add(file.path());
      }
    }
    return !gone.isEmpty();
  }

  /** Tells the supplier of the delivery that was last taken in, once. */
  void loaded(PolicySet policies) {
    Consumer<PolicySet> supplier = onLoaded;
    onLoaded = later -> {};
    supplier.accept(policies);
  }
}

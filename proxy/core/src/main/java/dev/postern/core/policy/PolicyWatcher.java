package dev.postern.core.policy;

import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps policies loaded, from files and from supplied texts. A bad one affects no other. */
public final class PolicyWatcher implements AutoCloseable {
  static final Duration POLL = Duration.ofMillis(250);

  private static final Logger LOG = LoggerFactory.getLogger(PolicyWatcher.class);

  /** Once the heap budget is spent, each policy may still grow this much, out of RESERVE. */
  private static final long SMALL_GROWTH = 64 * 1024;

  private static final long RESERVE = PolicyReader.MAX_HEAP_BYTES / 16;

  private final @Nullable PolicyFiles onDisk;
  private final SuppliedPolicies supplied = new SuppliedPolicies();
  private final @Nullable String base;
  private final Consumer<PolicyChange> listener;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(
          task -> {
            Thread thread = new Thread(task, "policy-watcher");
            thread.setDaemon(true);
            return thread;
          });

  private ReloadGuard guard = ReloadGuard.NONE;
  private volatile PolicySet published = PolicySet.of(List.of());

  /**
   * @param fileOrFolder null if every policy is supplied
   * @param base the name of the policy whose denies hold for all
   * @param listener is called on the watcher's thread, once for each change
   */
  public PolicyWatcher(
      @Nullable Path fileOrFolder, @Nullable String base, Consumer<PolicyChange> listener) {
    this.base = base;
    this.listener = listener;
    onDisk = fileOrFolder == null ? null : new PolicyFiles(fileOrFolder, base);
  }

  /**
   * Replaces the supplied policies at the next poll. Unless newer ones have come by then, {@code
   * onLoaded} gets the result, on the watcher's thread.
   */
  public void supply(List<PolicyText> texts, Consumer<PolicySet> onLoaded) {
    supplied.supply(texts, onLoaded);
  }

  /** The policies in force. */
  public PolicySet policies() {
    return published;
  }

  /** Begins to poll. Call {@link #loadFirst} before. */
  public void start(ReloadGuard guard) {
    guardWith(guard);
    if (onDisk == null || onDisk.canBePolled()) {
      timer.scheduleWithFixedDelay(
          this::poll, POLL.toMillis(), POLL.toMillis(), TimeUnit.MILLISECONDS);
    }
  }

  void guardWith(ReloadGuard newGuard) {
    guard = newGuard;
  }

  /**
   * Loads the policies, without calling the listener.
   *
   * @throws Misconfigured if there are files, and none is valid
   */
  public PolicyChange loadFirst() throws Misconfigured {
    if (onDisk != null) {
      onDisk.readFirst(this::heapBudgetFor);
    }
    PolicyChange first = publish(Set.of());
    if (onDisk != null && !onDisk.isEnough(first.policies())) {
      close();
      throw new Misconfigured(String.join("\n", first.failed()));
    }
    logFailures(first);
    return first;
  }

  void poll() {
    try {
      Set<Path> revised = new HashSet<>();
      boolean changed = onDisk != null && onDisk.poll(this::heapBudgetFor, revised);
      changed |= supplied.poll(this::heapBudgetFor, revised);
      if (changed || !revised.isEmpty()) {
        PolicyChange change = publish(revised);
        listener.accept(change);
        log(change);
      }
      supplied.loaded(published);
    } catch (RuntimeException e) {
      // An exception that escaped would silently cancel all later polls.
      LOG.error("Reloading the policies failed", e);
    }
  }

  private Stream<WatchedFile> files() {
    return Stream.concat(
        onDisk == null ? Stream.empty() : onDisk.files().stream(), supplied.files().stream());
  }

  private long heapBudgetFor(WatchedFile file) {
    long others = files().mapToLong(WatchedFile::footprint).sum() - file.footprint();
    long room = PolicyReader.MAX_HEAP_BYTES - others;
    return Math.max(room, Math.min(file.footprint() + SMALL_GROWTH, room + RESERVE));
  }

  /** Applies each valid revision. A {@code revised} file is reported even if it fails as before. */
  private PolicyChange publish(Set<Path> revised) {
    List<PolicyStatus> statuses = new Enforcement(files().toList(), guard, base).apply(published);
    if (onDisk != null) {
      onDisk.problem().ifPresent(statuses::add);
    }
    PolicySet before = published;
    published = new PolicySet(statuses, onDisk == null ? null : onDisk.onlyPolicy(statuses), base);

    Set<PolicyStatus> known = Set.copyOf(before.files());
    List<Policy> loaded = new ArrayList<>();
    List<String> failed = new ArrayList<>();
    for (PolicyStatus status : statuses) {
      boolean changed = revised.contains(status.path()) || !known.contains(status);
      if (changed && status.problems() != null) {
        failed.add(status.problems());
      } else if (changed && status.inForce() != null) {
        loaded.add(status.inForce());
      }
    }
    List<Policy> withdrawn =
        before.all().stream().filter(policy -> published.find(policy.name()) == null).toList();
    return new PolicyChange(published, loaded, failed, withdrawn);
  }

  private static void log(PolicyChange change) {
    change.loaded().forEach(policy -> LOG.info("Reloaded the policy {}", policy.name()));
    change
        .withdrawn()
        .forEach(
            policy -> LOG.warn("The policy {} is gone; its clients are refused", policy.name()));
    logFailures(change);
  }

  private static void logFailures(PolicyChange change) {
    for (PolicyStatus file : change.policies().files()) {
      String problems = file.problems();
      if (problems != null && change.failed().contains(problems)) {
        String outcome =
            file.inForce() != null
                ? "Reload failed, keeping the last good policy"
                : "Not loaded, so any client of it is refused";
        problems.lines().forEach(line -> LOG.error("{}: {}", outcome, line));
      }
    }
  }

  /** Waits for a reload under way, so that the listener's resources can be closed next. */
  @Override
  public void close() {
    timer.shutdown();
    try {
      if (!timer.awaitTermination(5, TimeUnit.SECONDS)) {
        timer.shutdownNow();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    if (onDisk != null) {
      onDisk.close();
    }
  }
}

package dev.postern.core.policy;

import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a policy file, or a folder of them, loaded. A bad file does not affect the others. Files
 * are polled, because a ConfigMap's symlink swap raises no event on the file.
 */
public final class PolicyWatcher implements AutoCloseable {
  static final Duration POLL = Duration.ofMillis(250);

  private static final Logger LOG = LoggerFactory.getLogger(PolicyWatcher.class);

  /** Once the heap budget is spent, each policy may still grow this much, out of RESERVE. */
  private static final long SMALL_GROWTH = 64 * 1024;

  private static final long RESERVE = PolicyReader.MAX_HEAP_BYTES / 16;

  private final Path path;
  private final boolean isFolder;
  private final @Nullable String base;
  private final Consumer<PolicyChange> listener;
  private final InPlaceWrites writes;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(
          task -> {
            Thread thread = new Thread(task, "policy-watcher");
            thread.setDaemon(true);
            return thread;
          });

  private final Map<Path, WatchedFile> files = new TreeMap<>();
  private ReloadGuard guard = ReloadGuard.NONE;
  private List<Path> listed = List.of();
  private @Nullable String listingProblem;
  private @Nullable String folderProblem;
  private @Nullable Path onlyFile;
  private volatile PolicySet published = PolicySet.of(List.of());

  /**
   * @param base the name of the policy whose denies hold for all
   * @param listener is called on the watcher's thread, once for each change
   */
  public PolicyWatcher(Path fileOrFolder, @Nullable String base, Consumer<PolicyChange> listener) {
    this.base = base;
    this.path = fileOrFolder;
    this.listener = listener;
    isFolder = Files.isDirectory(path);
    writes = new InPlaceWrites(path, isFolder);
  }

  /** The policies in force. */
  public PolicySet policies() {
    return published;
  }

  /** Begins to poll. Call {@link #loadFirst} before. */
  public void start(ReloadGuard guard) {
    guardWith(guard);
    // A pipe can be read only once.
    if (isFolder || Files.isRegularFile(path)) {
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
   * @throws Misconfigured if no policy is valid
   */
  public PolicyChange loadFirst() throws Misconfigured {
    writes.update(this::isFollowed);
    readNewFiles();
    folderProblem = listingProblem;
    writes.allSettled();
    PolicyChange first = publish(Set.of());
    if (first.policies().all().isEmpty() || (!isFolder && first.policies().find(null) == null)) {
      close();
      throw new Misconfigured(String.join("\n", first.failed()));
    }
    logFailures(first);
    return first;
  }

  private void readNewFiles() {
    // Each file that is read may extend another that lies beside it.
    for (list(); !files.keySet().containsAll(listed); list()) {
      // Smallest first, so that the largest is the one left out if the heap is short.
      listed.stream()
          .filter(file -> !files.containsKey(file))
          .sorted(Comparator.comparingLong(file -> file.toFile().length()))
          .map(file -> files.computeIfAbsent(file, WatchedFile::new))
          .forEachOrdered(file -> file.readNow(heapBudgetFor(file), file.path().equals(path)));
    }
  }

  private boolean isFollowed(Path name) {
    return listed.stream().anyMatch(file -> name.equals(file.getFileName()));
  }

  void poll() {
    try {
      writes.update(this::isFollowed);
      boolean folderChanged = followFolder();
      Set<Path> revised = new HashSet<>();
      for (Path file : listed) {
        WatchedFile watched = files.computeIfAbsent(file, WatchedFile::new);
        if (watched.poll(writes, () -> heapBudgetFor(watched))) {
          revised.add(file);
        }
      }
      if (!isFolder && !revised.isEmpty()) {
        readNewFiles(); // Or an edit that adds to "extends" would fail at first.
      }
      if (files.values().stream().allMatch(WatchedFile::isSettled)) {
        writes.allSettled();
      }
      if (folderChanged || !revised.isEmpty()) {
        PolicyChange change = publish(revised);
        listener.accept(change);
        log(change);
      }
    } catch (RuntimeException e) {
      // An exception that escaped would silently cancel all later polls.
      LOG.error("Reloading {} failed", path, e);
    }
  }

  /** A file counts as deleted after two listings: the time that a renamed file takes to load. */
  private boolean followFolder() {
    Set<Path> recent = new HashSet<>(listed);
    String earlierProblem = listingProblem;
    list();
    recent.addAll(listed);
    boolean changed = files.keySet().retainAll(recent);
    if (Objects.equals(listingProblem, earlierProblem)
        && !Objects.equals(listingProblem, folderProblem)) {
      folderProblem = listingProblem;
      changed = true;
    }
    return changed;
  }

  /** If the folder cannot be listed, the files of the previous listing are still polled. */
  private void list() {
    try {
      listed = isFolder ? PolicyLoader.list(path) : loneFileAndItsParents();
      listingProblem = listed.isEmpty() ? PolicyLoader.holdsNoPolicy(path) : null;
    } catch (Misconfigured e) {
      listingProblem = e.getMessage();
    }
  }

  private List<Path> loneFileAndItsParents() {
    Stream<String> needed =
        Stream.concat(
            files.values().stream().flatMap(WatchedFile::parents), Stream.ofNullable(base));
    return Stream.concat(Stream.of(path), Inheritance.filesBeside(path, needed).stream())
        .distinct()
        .toList();
  }

  private long heapBudgetFor(WatchedFile file) {
    long others =
        files.values().stream().mapToLong(WatchedFile::footprint).sum() - file.footprint();
    long room = PolicyReader.MAX_HEAP_BYTES - others;
    return Math.max(room, Math.min(file.footprint() + SMALL_GROWTH, room + RESERVE));
  }

  /** Applies each valid revision. A {@code revised} file is reported even if it fails as before. */
  private PolicyChange publish(Set<Path> revised) {
    List<PolicyStatus> statuses = new Enforcement(files.values(), guard, base).apply(published);
    if (folderProblem != null) {
      statuses.add(new PolicyStatus(path, "", null, folderProblem));
    }
    PolicySet before = published;
    published = new PolicySet(statuses, onlyPolicy(statuses), base);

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

  /**
   * The policy for clients that name none: the lone file's, or that of the folder's only file but
   * for the base policy's. Adding a file that fails to load keeps this choice, but a file never
   * becomes the choice because others are broken.
   */
  private @Nullable Policy onlyPolicy(List<PolicyStatus> statuses) {
    List<PolicyStatus> rivals = PolicyLoader.candidates(statuses, isFolder ? null : path, base);
    List<PolicyStatus> good = rivals.stream().filter(file -> file.inForce() != null).toList();
    boolean alone = !isFolder || files.size() == 1 + statuses.size() - rivals.size();
    boolean given = good.size() == 1 && (alone || good.get(0).path().equals(onlyFile));
    onlyFile = given ? good.get(0).path() : null;
    return given ? good.get(0).inForce() : null;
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
    writes.close();
  }
}

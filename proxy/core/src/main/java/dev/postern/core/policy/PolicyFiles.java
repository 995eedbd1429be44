package dev.postern.core.policy;

import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tracks a policy file, or a folder of them. Files are polled, because a ConfigMap's symlink swap
 * raises no event on the file.
 */
final class PolicyFiles implements AutoCloseable {
  private final Path path;
  private final boolean isFolder;
  private final @Nullable String base;
  private final InPlaceWrites writes;
  private final Map<Path, WatchedFile> files = new TreeMap<>();
  private List<Path> listed = List.of();
  private @Nullable String listingProblem;
  private @Nullable String folderProblem;
  private @Nullable Path onlyFile;

  PolicyFiles(Path fileOrFolder, @Nullable String base) {
    this.base = base;
    this.path = fileOrFolder;
    isFolder = Files.isDirectory(path);
    writes = new InPlaceWrites(path, isFolder);
  }

  Collection<WatchedFile> files() {
    return files.values();
  }

  void readFirst(ToLongFunction<WatchedFile> room) {
    writes.update(this::isFollowed);
    readNewFiles(room);
    folderProblem = listingProblem;
    writes.allSettled();
  }

  /** Whether a proxy can start with these. */
  boolean isEnough(PolicySet first) {
    return isFolder ? !first.all().isEmpty() : first.find(null) != null;
  }

  /** A pipe can be read only once. */
  boolean canBePolled() {
    return isFolder || Files.isRegularFile(path);
  }

  /** Adds each file with a new revision to {@code revised}. Returns whether the folder changed. */
  boolean poll(ToLongFunction<WatchedFile> room, Set<Path> revised) {
    writes.update(this::isFollowed);
    boolean folderChanged = followFolder();
    for (Path file : listed) {
      WatchedFile watched = files.computeIfAbsent(file, WatchedFile::new);
      if (watched.poll(writes, () -> room.applyAsLong(watched))) {
        revised.add(file);
      }
    }
    if (!isFolder && !revised.isEmpty()) {
      readNewFiles(room); // Or an edit that adds to "extends" would fail at first.
    }
    if (files.values().stream().allMatch(WatchedFile::isSettled)) {
      writes.allSettled();
    }
    return folderChanged;
  }

  /** The status of a folder that is empty or cannot be listed. */
  Optional<PolicyStatus> problem() {
    return Optional.ofNullable(folderProblem).map(why -> new PolicyStatus(path, "", null, why));
  }

  /**
   * The policy for clients that name none: the lone file's, or that of the folder's only file but
   * for the base policy's. Adding a file that fails to load keeps this choice, but a file never
   * becomes the choice because others are broken.
   */
  @Nullable Policy onlyPolicy(List<PolicyStatus> statuses) {
    List<PolicyStatus> rivals = PolicyLoader.candidates(statuses, isFolder ? null : path, base);
    List<PolicyStatus> good = rivals.stream().filter(file -> file.inForce() != null).toList();
    boolean alone = !isFolder || files.size() == 1 + statuses.size() - rivals.size();
    boolean given = good.size() == 1 && (alone || good.get(0).path().equals(onlyFile));
    onlyFile = given ? good.get(0).path() : null;
    return given ? good.get(0).inForce() : null;
  }

  @Override
  public void close() {
    writes.close();
  }

  private void readNewFiles(ToLongFunction<WatchedFile> room) {
    // Each file that is read may extend another that lies beside it.
    for (list(); !files.keySet().containsAll(listed); list()) {
      // Smallest first, so that the largest is the one left out if the heap is short.
      listed.stream()
          .filter(file -> !files.containsKey(file))
          .sorted(Comparator.comparingLong(file -> file.toFile().length()))
          .map(file -> files.computeIfAbsent(file, WatchedFile::new))
          .forEachOrdered(file -> file.readNow(room.applyAsLong(file), file.path().equals(path)));
    }
  }

  private boolean isFollowed(Path name) {
    return listed.stream().anyMatch(file -> name.equals(file.getFileName()));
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
}

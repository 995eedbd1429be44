package dev.postern.core.policy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tracks one policy file: the revision in force, the latest read, and any pending edit. */
final class WatchedFile {
  /** How many polls pass before a file that did not fit in the heap is tried again. */
  private static final int RETRY_POLLS = 20;

  private final Path path;
  private FileStamp stamp = FileStamp.MISSING;
  private long quietPolls;
  private boolean settled;
  private boolean overwritten;
  private @Nullable Path linkTarget;
  private @Nullable Revision pending;
  private Duration wait = Duration.ZERO;

  private @Nullable Revision latest;
  private Revision.@Nullable Good inForce;

  WatchedFile(Path path) {
    this.path = path;
  }

  Path path() {
    return path;
  }

  /** Null until a new file has settled. */
  @Nullable Revision latest() {
    return latest;
  }

  Revision.@Nullable Good inForce() {
    return inForce;
  }

  void enforce(Revision.Good revision) {
    inForce = revision;
  }

  /** The names that its latest revision extends, and the one in force. */
  Stream<String> parents() {
    return Stream.of(latest, inForce)
        .flatMap(
            one ->
                one instanceof Revision.Good good ? good.policy().parentNames() : Stream.empty());
  }

  boolean isSettled() {
    return settled;
  }

  /** The heap footprint of the file's largest revision. */
  long footprint() {
    return Math.max(footprint(inForce), Math.max(footprint(latest), footprint(pending)));
  }

  /** Reads the file at startup. Only a file that the operator named directly may be a pipe. */
  void readNow(long room, boolean mayBePipe) {
    stamp = FileStamp.of(path);
    hasSameLinkTarget();
    latest = mayBePipe ? Revision.read(path, room) : read(room);
    settled = true;
  }

  /** Whether there is a new {@link #latest}. */
  boolean poll(InPlaceWrites writes, LongSupplier room) {
    if (hasChanged()) {
      return false;
    }
    quietPolls++;
    if (settled && !(quietPolls % RETRY_POLLS == 0 && mayFitNow(latest, room.getAsLong()))) {
      return false;
    }
    if (pending == null) {
      Revision read = read(room.getAsLong());
      if (hasChanged()) {
        return false; // The file changed while it was being read.
      }
      boolean inPlace = overwritten || writes.includes(path);
      wait = inPlace && !read.equals(latest) ? InPlaceEdit.quietTime(inForce, read) : Duration.ZERO;
      pending = read;
    }
    if (PolicyWatcher.POLL.multipliedBy(quietPolls).compareTo(wait) < 0) {
      return false;
    }
    boolean differs = !pending.equals(latest);
    latest = pending;
    pending = null;
    settled = true;
    return differs;
  }

  /** The same for a text, which is always whole. */
  boolean poll(PolicyText text, boolean isNew, LongSupplier room) {
    boolean retry =
        ++quietPolls % RETRY_POLLS == 0
            && latest instanceof Revision.Bad
            && mayFitNow(latest, room.getAsLong());
    if (!isNew && !retry) {
      return false;
    }
    Revision before = latest;
    latest = Revision.read(text, room.getAsLong());
    return !latest.equals(before);
  }

  private boolean hasChanged() {
    FileStamp now = FileStamp.of(path);
    if (now.equals(stamp)) {
      return false;
    }
    overwritten = now.identity().equals(stamp.identity()) || hasSameLinkTarget();
    stamp = now;
    quietPolls = 0;
    settled = false;
    pending = null;
    return true;
  }

  /**
   * No event tells how a symlink's target was replaced. Only a link to a new target, as after a
   * ConfigMap update, shows that the new file was complete before it appeared.
   */
  private boolean hasSameLinkTarget() {
    Path before = linkTarget;
    try {
      linkTarget = Files.isSymbolicLink(path) ? path.toRealPath() : null;
    } catch (IOException betweenTwoFiles) {
      return before != null;
    }
    return linkTarget != null && linkTarget.equals(before);
  }

  private Revision read(long room) {
    if (stamp.special()) {
      return new Revision.Bad(path + ": this is not a regular file (remove it)");
    }
    Revision reusable = mayFitNow(latest, room) ? null : latest;
    return Revision.read(path, room, inForce, reusable);
  }

  private static boolean mayFitNow(@Nullable Revision revision, long room) {
    return revision instanceof Revision.Bad bad && room > bad.retryAbove();
  }

  private static long footprint(@Nullable Revision revision) {
    return revision instanceof Revision.Good good ? good.footprint() : 0;
  }
}

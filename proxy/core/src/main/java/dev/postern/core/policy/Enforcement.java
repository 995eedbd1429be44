package dev.postern.core.policy;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the revision of each file that is in force, and joins the policies. An edit that cannot
 * be used leaves its file's last good revision. A policy that has lost one that it needs is out of
 * force until that is back, since it would lack its denies.
 */
final class Enforcement {
  private final Collection<WatchedFile> files;
  private final ReloadGuard guard;
  private final @Nullable String base;

  /** Why a file's latest revision is not used, though it is valid in itself. */
  private final Map<WatchedFile, String> heldBack = new HashMap<>();

  private final Map<WatchedFile, String> outOfForce = new HashMap<>();

  Enforcement(Collection<WatchedFile> files, ReloadGuard guard, @Nullable String base) {
    this.files = files;
    this.guard = guard;
    this.base = base;
  }

  /** Puts the chosen revisions in force. */
  List<PolicyStatus> apply(PolicySet before) {
    for (WatchedFile file : files) {
      if (file.latest() instanceof Revision.Good edit) {
        objectionTo(edit, file).ifPresent(why -> heldBack.put(file, file.path() + ": " + why));
      }
    }
    Inheritance inheritance;
    do {
      NameClaims.losers(files, heldBack.keySet())
          .forEach(
              (file, rival) -> {
                if (file.latest() instanceof Revision.Good edit) {
                  heldBack.putIfAbsent(
                      file, file.path() + ": " + PolicyReader.nameTaken(edit.name(), rival));
                }
              });
      inheritance =
          new Inheritance(
              files.stream()
                  .map(this::chosen)
                  .filter(Objects::nonNull)
                  .map(Revision.Good::policy)
                  .toList(),
              base);
    } while (leaveOutBroken(inheritance));

    List<PolicyStatus> statuses = new ArrayList<>();
    for (WatchedFile file : files) {
      Revision latest = file.latest();
      if (latest != null) {
        statuses.add(enforce(file, latest, inheritance, before));
      }
    }
    return statuses;
  }

  private Revision.@Nullable Good chosen(WatchedFile file) {
    if (outOfForce.containsKey(file)) {
      return null;
    }
    return file.latest() instanceof Revision.Good edit && !heldBack.containsKey(file)
        ? edit
        : file.inForce();
  }

  /**
   * Leaves out the likeliest causes, since without them the rest may be whole again: edits that
   * change {@code extends}, or else any edit, or else policies in force.
   */
  private boolean leaveOutBroken(Inheritance inheritance) {
    Map<WatchedFile, String> newParents = new HashMap<>();
    Map<WatchedFile, String> edits = new HashMap<>();
    Map<WatchedFile, String> inForce = new HashMap<>();
    for (WatchedFile file : files) {
      Revision.Good revision = chosen(file);
      Revision.Good old = file.inForce();
      String problem =
          revision == null ? null : inheritance.problem(revision.policy(), file.path());
      if (revision != null && problem != null) {
        boolean sameParents =
            old != null && new InPlaceEdit(old.policy(), revision.policy()).keepsParents();
        (revision.equals(old) ? inForce : sameParents ? edits : newParents).put(file, problem);
      }
    }
    heldBack.putAll(newParents.isEmpty() ? edits : newParents);
    if (newParents.isEmpty() && edits.isEmpty()) {
      outOfForce.putAll(inForce);
      return !inForce.isEmpty();
    }
    return true;
  }

  private PolicyStatus enforce(
      WatchedFile file, Revision latest, Inheritance inheritance, PolicySet before) {
    String problems =
        latest instanceof Revision.Bad bad
            ? bad.problems()
            : heldBack.getOrDefault(file, outOfForce.get(file));
    Revision.Good revision = chosen(file);
    if (revision == null) {
      String name = requireNonNullElse(latest.name(), PolicyReader.stem(file.path()));
      return new PolicyStatus(file.path(), name, null, problems);
    }
    file.enforce(revision);
    Policy joined = inheritance.joined(revision.policy(), before.find(revision.name()));
    return new PolicyStatus(file.path(), revision.name(), joined, problems);
  }

  private Optional<String> objectionTo(Revision.Good edit, WatchedFile file) {
    Revision.Good inForce = file.inForce();
    if (edit.equals(inForce) || guard.equals(ReloadGuard.NONE)) {
      return Optional.empty();
    }
    InPlaceEdit change = inForce == null ? null : new InPlaceEdit(inForce.policy(), edit.policy());
    // What an extended policy stops matching may fall to any rule of those that extend it.
    boolean isExtended = files.stream().flatMap(WatchedFile::parents).anyMatch(edit.name()::equals);
    boolean mayWiden =
        change == null || change.mayWiden() || (isExtended && !change.matchesAlike());
    return guard.objection(file.path(), edit.policy(), mayWiden);
  }
}

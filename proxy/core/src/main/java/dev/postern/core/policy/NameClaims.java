package dev.postern.core.policy;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Resolves conflicts between files that give their policies the same name. The file that has the
 * name in force keeps it. If none has, none gets it: a client must not get a policy by chance.
 */
final class NameClaims {
  private NameClaims() {}

  /** The files whose latest revision is rejected, each mapped to a file with the same name. */
  static Map<WatchedFile, Path> losers(Collection<WatchedFile> files, Set<WatchedFile> rejected) {
    Map<WatchedFile, Path> losers = new HashMap<>();
    // A rejected file reverts to the name it has in force, which may cause another conflict.
    for (int known = -1; known < losers.size(); ) {
      known = losers.size();
      claims(files, file -> losers.containsKey(file) || rejected.contains(file))
          .forEach((name, rivals) -> settle(name, rivals, losers));
    }
    return losers;
  }

  private static Map<String, List<WatchedFile>> claims(
      Collection<WatchedFile> files, Predicate<WatchedFile> rejected) {
    Map<String, List<WatchedFile>> claims = new HashMap<>();
    for (WatchedFile file : files) {
      boolean heldBack = rejected.test(file) || file.latest() instanceof Revision.Bad;
      Revision claim = heldBack && file.inForce() != null ? file.inForce() : file.latest();
      String name = claim == null ? null : claim.name();
      if (name != null) {
        claims.computeIfAbsent(name, key -> new ArrayList<>()).add(file);
      }
    }
    return claims;
  }

  private static void settle(String name, List<WatchedFile> rivals, Map<WatchedFile, Path> losers) {
    for (int i = 0; rivals.size() > 1 && i < rivals.size(); i++) {
      Revision inForce = rivals.get(i).inForce();
      if ((inForce == null || !name.equals(inForce.name()))
          && !ownsName(rivals.get(i), name, rivals)) {
        losers.putIfAbsent(rivals.get(i), rivals.get(i == 0 ? 1 : 0).path());
      }
    }
  }

  /** A valid file named after its policy wins over files that have never loaded. */
  private static boolean ownsName(WatchedFile file, String name, List<WatchedFile> rivals) {
    return PolicyReader.stem(file.path()).equals(name)
        && rivals.stream()
            .filter(rival -> !rival.equals(file))
            .allMatch(rival -> rival.inForce() == null && rival.latest() instanceof Revision.Bad);
  }
}

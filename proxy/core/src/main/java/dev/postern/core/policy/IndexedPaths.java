package dev.postern.core.policy;

import dev.postern.core.net.PathIndex;
import dev.postern.core.net.PathPattern;
import dev.postern.core.net.RequestPath;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;

/** The {@code paths} of a rule that has too many to try one by one. */
final class IndexedPaths extends AbstractList<PathPattern> {
  private static final int MAX_UNINDEXED = 32;

  private final List<PathPattern> paths;
  private final PathIndex index;

  private IndexedPaths(List<PathPattern> paths) {
    this.paths = paths;
    index = new PathIndex(paths.stream().map(List::of).toList());
  }

  static List<PathPattern> of(List<PathPattern> paths) {
    return paths.size() <= MAX_UNINDEXED ? paths : new IndexedPaths(paths);
  }

  List<PathPattern> candidates(RequestPath path) {
    List<PathPattern> found = new ArrayList<>();
    index.candidates(path, position -> found.add(paths.get(position)));
    return found;
  }

  @Override
  public PathPattern get(int position) {
    return paths.get(position);
  }

  @Override
  public int size() {
    return paths.size();
  }
}

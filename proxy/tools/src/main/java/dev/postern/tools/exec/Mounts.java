package dev.postern.tools.exec;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;

/** The sandbox's mount table. It starts empty, so a path is absent until something shows it. */
final class Mounts {
  enum View {
    ABSENT,
    WRITABLE,
    READ_ONLY,
    /** An empty folder that lasts for one run. */
    FRESH,
    PRIVATE_HOME,
    HIDDEN
  }

  /** Keyed by real path, so no symlink bypasses a mount. A folder sorts before its contents. */
  private final TreeMap<Path, View> views = new TreeMap<>();

  private final TreeSet<Path> links = new TreeSet<>();

  /** Sets the view of the path's target, which stays reachable under the given name. */
  void set(Path path, View view) {
    links.addAll(HostPaths.linksOn(path));
    views.put(HostPaths.real(path), view);
  }

  /** Makes an existing path readable. It neither changes a view nor replaces a private folder. */
  void show(Path path) {
    Path real = HostPaths.real(path);
    if (Files.exists(real) && !hasOwnView(real) && !isVisible(real)) {
      views.put(real, View.READ_ONLY);
    }
    if (isVisible(real)) {
      links.addAll(HostPaths.linksOn(path));
    }
  }

  /** Hides the path, and whatever was shown within it. */
  void hide(Path real) {
    views.keySet().removeIf(path -> path.startsWith(real));
    views.put(real, View.HIDDEN);
  }

  void unsetIfInherited(Path real) {
    views.remove(real, viewOf(HostPaths.parent(real)));
  }

  boolean hasOwnView(Path real) {
    return views.containsKey(real);
  }

  /** Whether the command sees the host's file. */
  boolean isVisible(Path real) {
    return isWritable(real) || viewOf(real) == View.READ_ONLY;
  }

  boolean isWritable(Path real) {
    return viewOf(real) == View.WRITABLE;
  }

  /** The links on the way to the path that the command could point elsewhere. */
  List<Path> replaceableLinksOn(Path path) {
    return HostPaths.linksOn(path).stream()
        .filter(link -> isWritable(link) && Files.isWritable(HostPaths.parent(link)))
        .toList();
  }

  View viewOf(Path real) {
    for (Path up = real; up != null; up = up.getParent()) {
      View view = views.get(up);
      if (view != null) {
        return view;
      }
    }
    return View.ABSENT;
  }

  /** Gives bubblewrap's arguments, and makes the mount points that lie in the private home. */
  List<String> prepare(PrivateHome home) throws IOException {
    pinFolders();
    List<String> arguments = new ArrayList<>();
    List<String> last = new ArrayList<>();
    for (Map.Entry<Path, View> mount : views.entrySet()) {
      Path path = mount.getKey();
      String at = path.toString();
      if (path.getParent() != null && viewOf(path.getParent()) == View.PRIVATE_HOME) {
        home.makeMountPoint(path);
      }
      switch (mount.getValue()) {
        case WRITABLE -> Collections.addAll(arguments, "--bind", at, at);
        case READ_ONLY -> Collections.addAll(arguments, "--ro-bind", at, at);
        case PRIVATE_HOME -> Collections.addAll(arguments, "--bind", home.storage().toString(), at);
        case FRESH -> {
          boolean special = at.equals("/dev") || at.equals("/proc");
          Collections.addAll(arguments, special ? "--" + at.substring(1) : "--tmpfs", at);
        }
        case HIDDEN, ABSENT -> {
          if (Files.isDirectory(path)) {
            Collections.addAll(arguments, "--tmpfs", at);
            Collections.addAll(last, "--remount-ro", at);
          } else {
            Collections.addAll(arguments, "--ro-bind", "/dev/null", at);
          }
        }
      }
    }
    for (Path link : links) {
      if (viewOf(link) == View.PRIVATE_HOME) {
        home.makeLink(link, HostPaths.real(link));
      } else if (viewOf(link) == View.ABSENT || viewOf(link) == View.FRESH) {
        Collections.addAll(
            arguments, "--symlink", HostPaths.real(link).toString(), link.toString());
      }
    }
    if (!hasOwnView(Path.of("/"))) {
      // Otherwise a write to an absent folder would seem to succeed, and be lost.
      Collections.addAll(last, "--remount-ro", "/");
    }
    arguments.addAll(last);
    return arguments;
  }

  /** A mount point cannot be renamed, so each folder above a guarded path becomes one. */
  private void pinFolders() {
    for (Path path : List.copyOf(views.keySet())) {
      for (Path up = path.getParent(); up != null; up = up.getParent()) {
        if (isWritable(up)) {
          views.put(up, View.WRITABLE);
        }
      }
    }
  }
}

package dev.postern.tools.exec;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Set;
import java.util.TreeSet;

/** Finds the Unix sockets in the file system, which a network namespace does not cut off. */
final class HostSockets {
  private static final int TYPE_BITS = 0170000;
  private static final int SOCKET = 0140000;
  private static final int SEARCH_DEPTH = 3;

  private HostSockets() {}

  static Set<Path> find(Path workingFolder) throws IOException {
    Set<Path> found = new TreeSet<>();
    for (String line :
        new String(Files.readAllBytes(Path.of("/proc/net/unix")), UTF_8).lines().toList()) {
      int path = line.indexOf(" /");
      if (path >= 0) {
        add(line.substring(path + 1), found);
      }
    }
    for (String variable : Set.of("SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST")) {
      add(System.getenv().getOrDefault(variable, "").replaceFirst("^unix://", ""), found);
    }
    // /proc/net/unix omits the path of a socket bound by a relative name or in another namespace.
    HostPaths.walk(
        workingFolder,
        SEARCH_DEPTH,
        (file, attributes) -> {
          if (attributes.isOther()) {
            add(file.toString(), found);
          }
          return true;
        });
    return found;
  }

  private static void add(String name, Set<Path> found) {
    try {
      Path real = Path.of(name).toRealPath();
      if (((int) Files.getAttribute(real, "unix:mode") & TYPE_BITS) == SOCKET) {
        found.add(real);
      }
    } catch (IOException | InvalidPathException e) {
      // Gone, or in a folder that this user cannot enter.
    }
  }
}

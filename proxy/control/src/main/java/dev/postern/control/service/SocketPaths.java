package dev.postern.control.service;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.identity.ExecRun;
import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where the control sockets of a state folder are. */
public final class SocketPaths {
  /** A Unix socket's address holds about this many bytes, on Linux and on macOS. */
  private static final int MAX_ADDRESS_BYTES = 100;

  interface Use<T> {
    T at(Path address) throws IOException, Misconfigured;
  }

  private SocketPaths() {}

  /** {@code run} is null for {@code postern run}, of which a folder has one. */
  public static Path of(Path stateDir, @Nullable ExecRun run) {
    return stateDir.resolve(run == null ? "control.sock" : "control-" + run.id() + ".sock");
  }

  /** That of {@code postern run} comes first. Some may have been left by a kill. */
  static List<Path> in(Path stateDir) throws IOException {
    if (!Files.isDirectory(stateDir)) {
      return List.of();
    }
    try (Stream<Path> files = Files.list(stateDir)) {
      return files
          .filter(file -> String.valueOf(file.getFileName()).matches("control(-\\w+)?\\.sock"))
          .sorted(Comparator.reverseOrder())
          .toList();
    }
  }

  /** A path that is too long for an address is reached through a link to its folder. */
  static <T> T withAddress(Path socket, Use<T> use) throws IOException, Misconfigured {
    Path whole = socket.toAbsolutePath();
    if (whole.toString().getBytes(UTF_8).length <= MAX_ADDRESS_BYTES) {
      return use.at(whole);
    }
    Path link = Files.createTempDirectory("postern").resolve("d");
    try {
      return use.at(Files.createSymbolicLink(link, whole.getParent()).resolve(whole.getFileName()));
    } finally {
      Files.deleteIfExists(link);
      Files.delete(link.getParent());
    }
  }
}

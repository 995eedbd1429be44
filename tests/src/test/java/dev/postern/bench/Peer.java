package dev.postern.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;

/**
 * A running proxy. All but a reverse proxy are asked by CONNECT, with the password if that is not
 * empty.
 */
record Peer(String name, int port, Process process, String password) implements AutoCloseable {
  boolean isReverse() {
    return name.equals("haproxy");
  }

  boolean isPostern() {
    return name.startsWith("postern");
  }

  /** Its client signs each request with placeholders, as an AWS SDK does. */
  boolean signs() {
    return name.equals("postern-signed");
  }

  boolean needsWarming() {
    return isPostern() || name.equals("littleproxy");
  }

  /** User and system time of all its processes. */
  double cpuMicros() {
    return Stream.concat(Stream.of(process.toHandle()), process.descendants())
            .mapToLong(one -> one.info().totalCpuDuration().orElse(Duration.ZERO).toNanos())
            .sum()
        / 1e3;
  }

  /** {@code VmRSS} is what is resident now, and {@code VmHWM} the most that ever was. */
  double mebibytes(String field) throws IOException {
    for (String line : Files.readAllLines(Path.of("/proc/" + process.pid() + "/status"))) {
      if (line.startsWith(field)) {
        return Long.parseLong(line.replaceAll("\\D", "")) / 1024.0;
      }
    }
    throw new IOException("no " + field);
  }

  @Override
  public void close() {
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    process.destroyForcibly().onExit().join();
  }
}

package dev.postern.bench;

import dev.postern.testkit.ReservedPorts;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** The folder, the certificates and the origin that every proxy shares. */
final class Rig implements AutoCloseable {
  static final String HOST = "origin.bench.test";

  /** It has no credential, so Postern does not mask it. */
  static final String OPEN_HOST = "open.test";

  static final String TOKEN = "tok_4fJ8qLw2Zr7NcV1xBd9HsKe3YuAm6PgT0oWi";
  static final String PLACEHOLDER_SIGNATURE =
      "AWS4-HMAC-SHA256 Credential=postern-placeholder/20300101/eu-west-1/s3/aws4_request,"
          + " SignedHeaders=host;x-amz-content-sha256;x-amz-date, Signature="
          + "0123456789abcdef".repeat(4);
  static final List<String> NEW_HOSTS =
      IntStream.range(0, 400).mapToObj(i -> "h" + i + ".bench.test").toList();
  private static final int LARGE_BYTES = 64 << 20;

  /** A file of the origin, and how to know it. */
  record Body(String path, long length, long checksum) {
    Body withoutCredential() {
      return new Body("/open" + path, length, checksum);
    }
  }

  final Path folder = Files.createTempDirectory("postern-bench");
  final int originPort = ReservedPorts.next();
  final int eventPort = ReservedPorts.next();
  final int adminPort = ReservedPorts.next();
  private final List<Runnable> stops = new CopyOnWriteArrayList<>();
  private volatile boolean keep;
  final Body small;
  final Body archive;
  final Body json;

  Rig() throws Exception {
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    // Squid gives up root, and must still read and write here.
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
    Files.createDirectory(folder.resolve("www"));
    byte[] random = new byte[LARGE_BYTES];
    new Random(1).nextBytes(random);
    archive = serve("archive", random);
    small = serve("small", json(1024));
    json = serve("json", json(LARGE_BYTES));
    write(
        "hosts",
        "127.0.0.1 " + HOST + "\n127.0.0.1 " + String.join("\n127.0.0.1 ", NEW_HOSTS) + "\n");
    makeCertificates();
    Process nginx = start("nginx", 1, "nginx", "-e", "stderr", "-c", config("nginx.conf", 0));
    awaitPort(originPort, nginx);
  }

  void own(Runnable stop) {
    stops.add(stop);
  }

  Path write(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text);
  }

  Path config(String name, int port) throws IOException {
    return write(
        name,
        Files.readString(Path.of("tests/bench/peers", name))
            .replace("@DIR@", folder.toString())
            .replace("@ANSWER@", ModelLoads.ANSWER)
            .replace("@TOKEN@", TOKEN)
            .replace("@ORIGIN@", String.valueOf(originPort))
            .replace("@PORT@", String.valueOf(port)));
  }

  Process start(String name, int core, Object... command) throws IOException {
    List<String> words = new ArrayList<>(List.of("taskset", "-c", String.valueOf(core)));
    Arrays.stream(command).map(String::valueOf).forEach(words::add);
    ProcessBuilder builder = new ProcessBuilder(words).directory(folder.toFile());
    builder.environment().keySet().removeIf(key -> key.matches("(?i).*_proxy|VAULT_.*"));
    return builder
        .redirectErrorStream(true)
        .redirectOutput(folder.resolve(name + ".log").toFile())
        .start();
  }

  void awaitPort(int port, Process process) throws Exception {
    for (int i = 0; i < 12_000 && process.isAlive(); i++) {
      try (Socket unused = new Socket(InetAddress.getLoopbackAddress(), port)) {
        return;
      } catch (IOException notYet) {
        Thread.sleep(5);
      }
    }
    throw new IllegalStateException("nothing listens on port " + port);
  }

  /** After a failure, so that the logs can be read. */
  void keepFolder() {
    keep = true;
    System.err.println("The logs are in " + folder);
  }

  @Override
  public void close() {
    stops.forEach(Runnable::run);
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    try (Stream<Path> files = Files.walk(folder)) {
      files
          .sorted(Comparator.reverseOrder())
          .filter(file -> !keep)
          .forEach(file -> file.toFile().delete());
    } catch (IOException alreadyGone) {
      // The shutdown hook runs after a close.
    }
  }

  /** The origin's echo of the credential, as a proxy that scrubs must pass it on. */
  static Body maskedEcho() {
    return body(
        "echo", ("Bearer " + "*".repeat(TOKEN.length())).getBytes(StandardCharsets.US_ASCII));
  }

  private Body serve(String name, byte[] content) throws IOException {
    Files.write(folder.resolve("www").resolve(name), content);
    return body(name, content);
  }

  static Body body(String name, byte[] content) {
    CRC32C checksum = new CRC32C();
    checksum.update(content);
    return new Body("/" + name, content.length, checksum.getValue());
  }

  /** With no space or line break, which is the scrubber's worst case. */
  private static byte[] json(int length) {
    Random random = new Random(2);
    StringBuilder text = new StringBuilder();
    while (text.length() < length) {
      text.append("{\"id\":\"").append(Long.toString(random.nextLong(), 36)).append("\"},");
    }
    return text.substring(0, length).getBytes(StandardCharsets.US_ASCII);
  }

  private void makeCertificates() throws Exception {
    String request =
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30";
    String script =
        """
        %1$s -subj /CN=bench -keyout ca.key -out ca.crt -addext keyUsage=critical,keyCertSign
        %1$s -subj /CN=%2$s -keyout origin.key -out origin.crt -CA ca.crt -CAkey ca.key \
          -addext basicConstraints=CA:FALSE -addext 'subjectAltName=DNS:%2$s,DNS:*.bench.test,DNS:%3$s'
        cat origin.crt origin.key >origin.pem
        cat ca.key ca.crt >mitmproxy-ca.pem
        chmod a+r ca.key
        """
            .formatted(request, HOST, OPEN_HOST);
    if (start("openssl", 1, "sh", "-ec", script).waitFor() != 0) {
      throw new IllegalStateException(Files.readString(folder.resolve("openssl.log")));
    }
  }
}

package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Makes an origin the mirror of one tiny package per ecosystem, in each one's own protocol. */
public record Packages(Lab lab, Origin origin) {
  public static final String GREETING = "hello from the mirror";

  /** The project {@code greeting}, in the index {@code PREFIX/simple}. */
  public void wheel(String prefix) {
    String name = "greeting-1.0-py3-none-any.whl";
    byte[] wheel =
        zip(
            Map.of(
                "greeting.py", "TEXT = '" + GREETING + "'\n",
                "greeting-1.0.dist-info/METADATA",
                    "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
                "greeting-1.0.dist-info/WHEEL",
                    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                "greeting-1.0.dist-info/RECORD", "greeting.py,,\n"));
    serve(prefix + "/files/" + name, "application/zip", wheel);
    serve(
        prefix + "/simple/greeting/",
        "text/html",
        "<!DOCTYPE html><a href='../../files/%s#sha256=%s'>%1$s</a>"
            .formatted(name, hash("SHA-256", wheel)));
  }

  /** {@code @acme/greeting}, in the registry {@code /npm}, which also answers an audit. */
  public void npm() {
    String file = "/npm/@acme/greeting/-/greeting-1.0.0.tgz";
    byte[] tarball =
        tar(
            "package",
            Map.of(
                "package.json",
                "{\"name\": \"@acme/greeting\", \"version\": \"1.0.0\"}",
                "index.js",
                "module.exports = '" + GREETING + "'"));
    serve(file, "application/gzip", tarball);
    serve(file.replace("@acme/", "@acme%2f"), "application/gzip", tarball);
    String metadata =
        """
        {"name": "@acme/greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
          {"name": "@acme/greeting", "version": "1.0.0", "dist": {"tarball": "%s", "shasum": "%s"}}}}
        """
            .formatted(origin.url(file), hash("SHA-1", tarball));
    serve("/npm/@acme%2fgreeting", "application/json", metadata);
    serve("/npm/@acme%2Fgreeting", "application/json", metadata);
    serve("/npm/-/npm/v1/security/advisories/bulk", "application/json", "{}");
  }

  /** {@code code.test/greeting}, in the module proxy {@code /go}, which redirects for its zip. */
  public void goModule(Origin storage, String zipPath) {
    String versions = "/go/code.test/greeting/@v/";
    String module = "module code.test/greeting\n";
    missing("/go/");
    serve(versions + "list", "text/plain", "v1.0.0\n");
    serve(versions + "v1.0.0.info", "application/json", "{\"Version\": \"v1.0.0\"}");
    serve(versions + "v1.0.0.mod", "text/plain", module);
    origin.redirects(versions + "v1.0.0.zip", storage.url(zipPath));
    new Packages(lab, storage)
        .serve(
            zipPath,
            "application/zip",
            zip(
                Map.of(
                    "code.test/greeting@v1.0.0/go.mod",
                    module,
                    "code.test/greeting@v1.0.0/greeting.go",
                    "package greeting\n\nconst Text = \"" + GREETING + "\"\n")));
  }

  /** The crate {@code greeting}, in the sparse index {@code /cargo/index/}. */
  public void crate() {
    byte[] crate =
        tar(
            "greeting-1.0.0",
            Map.of(
                "Cargo.toml",
                "[package]\nname = 'greeting'\nversion = '1.0.0'\n[lib]\npath = 'lib.rs'\n",
                "lib.rs",
                "pub const TEXT: &str = \"" + GREETING + "\";"));
    serve("/cargo/crates/greeting/1.0.0/download", "application/gzip", crate);
    serve(
        "/cargo/index/config.json",
        "application/json",
        "{\"dl\": \"" + origin.url("/cargo/crates") + "\"}");
    serve(
        "/cargo/index/gr/ee/greeting",
        "text/plain",
        """
        {"name": "greeting", "vers": "1.0.0", "deps": [], "features": {}, "yanked": false, "cksum": "%s"}
        """
            .formatted(hash("SHA-256", crate)));
  }

  /** A POM and a jar with their checksums, in the repository {@code /maven}. */
  public void artifact(String group, String name, String version) {
    String base = "/maven/%s/%s/%s/%2$s-%3$s".formatted(group.replace('.', '/'), name, version);
    String pom =
        """
        <project><modelVersion>4.0.0</modelVersion>
        <groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></project>
        """
            .formatted(group, name, version);
    Map.of(".pom", pom.getBytes(UTF_8), ".jar", zip(Map.of("greeting.txt", GREETING)))
        .forEach(
            (ending, bytes) -> {
              serve(base + ending, "application/octet-stream", bytes);
              serve(base + ending + ".sha1", "text/plain", hash("SHA-1", bytes));
            });
  }

  /** {@code greeting}, in an unsigned flat repository. Its file is only the greeting. */
  public void deb(String prefix) {
    missing(prefix);
    String index =
        "Package: greeting\nVersion: 1.0\nArchitecture: all\nFilename: greeting.deb\nSize: %d\nSHA256: %s\n"
            .formatted(GREETING.length(), hash("SHA-256", GREETING.getBytes(UTF_8)));
    serve(prefix + "/greeting.deb", "application/octet-stream", GREETING);
    serve(prefix + "/./Packages", "text/plain", index);
    missing(prefix + "/./Packages.");
  }

  /** The greeting as the one object of a Git LFS server. */
  public void lfsObject(String prefix) {
    serve(prefix + "/object", "application/octet-stream", GREETING);
    serve(
        prefix + "/objects/batch",
        "application/vnd.git-lfs+json",
        """
        {"objects": [{"oid": "%s", "size": %d, "actions": {"download": {"href": "%s"}}}]}
        """
            .formatted(
                hash("SHA-256", GREETING.getBytes(UTF_8)),
                GREETING.length(),
                origin.url(prefix + "/object")));
  }

  public void serve(String prefix, String type, String body) {
    serve(prefix, type, body.getBytes(UTF_8));
  }

  private void serve(String prefix, String type, byte[] body) {
    origin.on(
        prefix,
        (request, exchange) -> {
          exchange.rest();
          exchange.respond(200, "Content-Type: " + type, "Content-Length: " + body.length);
          if (!request.method().equals("HEAD")) {
            exchange.write(body);
          }
          exchange.end();
        });
  }

  private void missing(String prefix) {
    origin.on(prefix, (request, exchange) -> exchange.respond(404, "Content-Length: 0").end());
  }

  private byte[] tar(String top, Map<String, String> files) {
    Path root = lab.folder();
    Path folder = unchecked(() -> Files.createDirectory(root.resolve(top)));
    files.forEach((name, text) -> unchecked(() -> Files.writeString(folder.resolve(name), text)));
    lab.command("tar", "czf", "archive", top).in(root).output();
    return unchecked(() -> Files.readAllBytes(root.resolve("archive")));
  }

  private static byte[] zip(Map<String, String> files) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    unchecked(
        () -> {
          try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            for (Map.Entry<String, String> file : files.entrySet()) {
              zip.putNextEntry(new ZipEntry(file.getKey()));
              zip.write(file.getValue().getBytes(UTF_8));
            }
          }
        });
    return bytes.toByteArray();
  }

  private static String hash(String algorithm, byte[] bytes) {
    return HexFormat.of()
        .formatHex(unchecked(() -> MessageDigest.getInstance(algorithm)).digest(bytes));
  }
}

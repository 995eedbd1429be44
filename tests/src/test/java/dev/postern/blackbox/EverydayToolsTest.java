package dev.postern.blackbox;

import static dev.postern.kit.Packages.GREETING;
import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.GitServer;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Packages;
import dev.postern.kit.Running;
import dev.postern.kit.Workstation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The machine's own tools, told of the proxy by {@code postern env} alone. */
class EverydayToolsTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin mirror = lab.origin("mirror.test", HTTP_1);
  static final Origin tunnelled = lab.origin("tunnelled.test", HTTP_1);
  static final Workstation station =
      new Workstation(
          lab.postern(
              """
      allow:
        - {preset: maven, host: '%s/maven', private: [127.0.0.1/32], credential: key}
        - {%s, paths: [/web/**, /app.git/**], credential: key}
        - {%s, tunnel: true}
      %s""",
              mirror.authority(), mirror.rule(), tunnelled.rule(), Workstation.CREDENTIALS));

  @ParameterizedTest
  @ValueSource(strings = {"1.1", "2"})
  void curl(String version) {
    String path = "/web/curl" + version;

    assertThat(
            tool("curl", "-sS", "--http" + version, "-w", " %{http_version}", mirror.url(path))
                .output())
        .isEqualTo("ok " + version);
    station.assertCarried(mirror, path);
  }

  @Test
  void wget() {
    station.onBoth(
        mirror,
        tunnelled,
        "/web/wget",
        origin ->
            assertThat(tool("wget", "-O-", origin.url("/web/wget")).output()).isEqualTo("ok"));
  }

  @Test
  void gitClonesAndPushes() {
    Path served = lab.folder();
    Path bare = served.resolve("app.git");
    lab.command("git", "init", "--bare", "-b", "main", bare).output();

    station.onBoth(
        mirror,
        tunnelled,
        "/app.git",
        origin -> {
          origin.on("/app.git", new GitServer(lab, served));
          Path work = lab.folder();
          tool("git", "clone", origin.url("/app.git"), work).output();
          tool("git", "-c", "user.name=Test", "-c", "user.email=test@mail.test", "commit")
              .with("--allow-empty", "-m", origin.host())
              .in(work)
              .output();
          tool("git", "push", "origin", "HEAD:main").in(work).output();
        });

    Path copy = lab.folder();
    tool("git", "clone", mirror.url("/app.git"), copy).output();
    assertThat(tool("git", "log", "--format=%s").in(copy).output().lines())
        .containsExactly("tunnelled.test", "mirror.test");
  }

  @Test
  void javaHttpClient() {
    Path program =
        lab.file(
            "Get.java",
            """
        import java.net.URI;
        import java.net.http.*;

        class Get {
          public static void main(String[] urls) throws Exception {
            HttpRequest request = HttpRequest.newBuilder(URI.create(urls[0])).build();
            System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
          }
        }
        """);

    station.onBoth(
        mirror,
        tunnelled,
        "/web/java",
        origin ->
            assertThat(station.shell(lab.java(program, origin.url("/web/java"))).output())
                .isEqualTo("ok"));
  }

  @Test
  void mavenResolvesAnArtifact() {
    Packages packages = new Packages(lab, mirror);
    packages.artifact("test.acme", "greeting", "1.0");
    // Maven before 3.9 adds this to every extension.
    packages.artifact("org.codehaus.plexus", "plexus-utils", "1.1");
    // An extension is the one kind of jar that Maven fetches without a plugin.
    Path pom =
        lab.file(
            "pom.xml",
            """
        <project><modelVersion>4.0.0</modelVersion>
          <groupId>test.acme</groupId><artifactId>app</artifactId><version>1</version><packaging>pom</packaging>
          <build><extensions><extension>
            <groupId>test.acme</groupId><artifactId>greeting</artifactId><version>1.0</version>
          </extension></extensions></build>
        </project>
        """);
    Path settings =
        lab.file(
            "settings.xml",
            "<settings><mirrors><mirror><id>test</id><mirrorOf>*</mirrorOf><url>%s</url></mirror></mirrors></settings>"
                .formatted(mirror.url("/maven")));
    Path local = lab.folder();

    Running maven =
        tool("mvn", "-B", "--strict-checksums", "-s", settings, "-gs", settings, "-f", pom)
            .with("-Dmaven.repo.local=" + local, "validate")
            .env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1")
            .run();

    assertThat(maven.stdout()).contains("BUILD SUCCESS");
    assertThat(local.resolve("test/acme/greeting/1.0/greeting-1.0.jar")).isNotEmptyFile();
    station.assertCarried(mirror, "/maven");
  }

  @Test
  @Tag("all-clients")
  void chromiumRunsAPageOnceItsDatabaseHasTheCa() throws IOException {
    Packages site = new Packages(lab, mirror);
    site.serve("/web/page/", "text/html", "<body><script src='app.js'></script>");
    site.serve("/web/page/app.js", "text/javascript", "document.body.append('" + GREETING + "')");
    Path home = lab.folder();
    Files.createDirectories(home.resolve(".pki/nssdb"));
    dev.postern.kit.Tools.require("certutil");
    // The line of docs/guides/clients.md.
    tool(
            "sh",
            "-c",
            "certutil -d \"sql:$HOME/.pki/nssdb\" -A -n postern -t C,, -i \"$SSL_CERT_FILE\"")
        .env("HOME", home)
        .output();

    String page =
        tool("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-quic")
            .with("--no-first-run", "--disable-background-networking", "--disable-component-update")
            .with("--disable-sync", "--disable-dev-shm-usage", "--user-data-dir=" + lab.folder())
            .with("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            .with("--dump-dom", mirror.url("/web/page/"))
            .env("HOME", home)
            .output();

    assertThat(page).contains(GREETING);
    station.assertCarried(mirror, "/web/page/");
  }

  @Test
  void curlAndGitShowWhyTheyWereDenied() {
    assertThat(tool("curl", "-sS", "https://denied.test/").output())
        .contains("no rule allows denied.test");
    assertThat(tool("git", "clone", "https://denied.test/app.git").run().stderr())
        .contains("no rule allows denied.test");
  }

  private static Command tool(String program, Object... arguments) {
    return station.shell(lab.command(program, arguments));
  }
}

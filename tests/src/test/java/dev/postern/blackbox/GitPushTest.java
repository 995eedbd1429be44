package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Exchange;
import dev.postern.kit.GitServer;
import dev.postern.kit.JGit;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Protocol;
import dev.postern.kit.Reply;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Real git against a real server, under {@code git: {push: ...}}. */
class GitPushTest {
  private static final String IDS = "0".repeat(40) + " " + "1".repeat(40) + " ";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin forge = lab.origin("forge.test", HTTP_1);
  static final Postern postern =
      lab.postern(
              """
              allow:
                - {%s, paths: [/app.git/**, /raw/**], credential: git, git: {push: [refs/heads/agent/**]}}
                - {%1$s, paths: [/small.git/**], maxUpload: 2MiB}
                - {%1$s, paths: [/docs.git/**], git: {push: []}}
              credentials: {git: {fromEnv: KEY, inject: {basic: robot}}}
              """,
              forge.rule())
          .env("KEY", "forge-key-0123456789")
          .start();
  static final Sandbox sandbox = postern.sandbox();
  static final Path server = lab.folder();
  static final Path work = lab.folder();

  @BeforeAll
  static void makeRepositories() throws IOException {
    forge.on("/app.git", new GitServer(lab, server));
    forge.on("/small.git", new GitServer(lab, server));
    forge.on("/docs.git", new GitServer(lab, server));
    local("init", "-b", "main");
    commit("first", 10);
    local("branch", "agent/old");
    for (String name : List.of("app.git", "docs.git", "small.git")) {
      local("clone", "--bare", "-c", "core.compression=0", ".", server.resolve(name));
    }
    commit("second", 10);
    local("tag", "v1");
    local("checkout", "-b", "large");
    commit("large", 20 << 20);
  }

  @Test
  void pushToTheAgentsBranchSucceeds() {
    Running push = push("/app.git", "main:agent/x");

    assertThat(push.exitStatus()).as(push.stderr()).isZero();
    assertThat(refsAtServer()).contains(local("rev-parse", "main").strip() + " refs/heads/agent/x");
  }

  @ParameterizedTest
  @CsvSource({
    "main, allows pushes only to refs/heads/agent/**",
    "v1, allows pushes only to",
    ":agent/old, lets no ref be deleted",
    "main:agent/good main, refused this push as a whole",
    "main:agent-x, allows pushes only to"
  })
  void otherPushIsRefusedWithItsReason(String refs, String reason) {
    String before = refsAtServer();

    Running push = push("/app.git", (Object[]) refs.split(" "));

    assertThat(push.exitStatus()).isNotZero();
    assertThat(push.stderr()).contains("[remote rejected]", reason, "Retrying will not help");
    assertThat(refsAtServer()).isEqualTo(before);
  }

  @Test
  void largePackIsRefusedReadablyOrStreamsThrough() {
    assertThat(push("/app.git", "large:release").stderr()).contains("[remote rejected]");

    assertThat(push("/app.git", "large:agent/large").exitStatus()).isZero();
    assertThat(refsAtServer()).contains(local("rev-parse", "large").strip());
  }

  /** On HTTP/2 its chunked pushes can hang, in a race that no test can force. */
  @Test
  void gitThatAsksForHttp2IsKeptOnHttp1() {
    Running listing =
        sandbox
            .git("-c", "http.version=HTTP/2", "ls-remote", forge.url("/app.git"))
            .env("GIT_TRACE_CURL", 1)
            .run();

    assertThat(listing.stdout()).contains("refs/heads/agent/old");
    assertThat(listing.stderr()).contains("service=git-upload-pack HTTP/1.1");
  }

  /** As in transparent mode, where no CONNECT names git. The wide buffer avoids the hang. */
  @Test
  void largePackIsRefusedReadablyOverHttp2Too() {
    Running push =
        sandbox
            .git("-c", "http.userAgent=unnamed", "-c", "http.postBuffer=32m")
            .with("push", forge.url("/app.git"), "large:release")
            .env("GIT_TRACE_CURL", 1)
            .env("GIT_TRACE_CURL_NO_DATA", 1)
            .in(work)
            .run();

    assertThat(push.stderr())
        .contains("POST /app.git/git-receive-pack HTTP/2", "[remote rejected]");
  }

  @Test
  void chunkedPushLargerThanTheProxysMemoryArrivesWhole() throws IOException {
    local("checkout", "-b", "huge", "main");
    commit("huge", 150 << 20);

    Running push = push("/app.git", "huge:agent/huge");

    assertThat(push.exitStatus()).as(push.stderr()).isZero();
    assertThat(forge.lastRequest().header("Transfer-Encoding")).isEqualTo("chunked");
    // The server sets the ref only once it has hashed every object that the commit names.
    assertThat(refsAtServer()).contains(local("rev-parse", "huge").strip());
  }

  @Test
  void packOverTheUploadLimitFails() {
    Running push = push("/small.git", "large");
    assertThat(push.exitStatus()).isNotZero();
    assertThat(push.stderr()).contains("413");
  }

  @Test
  void emptyListIsFetchOnly() {
    sandbox.git("clone", forge.url("/docs.git")).output();

    assertThat(push("/docs.git", "main:agent/x").stderr()).contains("allows no push");
  }

  @ParameterizedTest
  @EnumSource(Protocol.class)
  void commandsAreReadHoweverTheyAreSplitAndPassedOnWhole(Protocol protocol) {
    String body = line(IDS + "refs/heads/agent/y\0 report-status") + "0000PACK";
    String path = "/raw/" + protocol + "/git-receive-pack";
    var held = forge.holds(path);

    Exchange push = sandbox.tunnel(forge, protocol).begin("POST", path, "Expect: 100-continue");
    assertThat(push.head().status()).isEqualTo(100);
    body.chars().forEach(c -> push.write(Character.toString(c)));
    push.end();

    assertThat(held.join().text()).isEqualTo(body);
    held.join().respond(200).end();
    assertThat(postern.audit().request(path).at("/refs/0").asText())
        .isEqualTo("refs/heads/agent/y");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "refs/heads/agent/../main",
        "refs/heads/agent/x\nrefs/heads/main",
        "refs/heads/agent/x\0 push-options",
        "refs/heads/agent/x\0 push-options=1",
        "refs/heads/main\0 refs/heads/agent/x"
      })
  void disguisedCommandNeverReachesTheServer(String rest) {
    assertRefused("POST", "/raw/no/git-receive-pack", line(IDS + rest) + "0000");
  }

  @Test
  void disguisedPushNeverReachesTheServer() {
    String toMain = line(IDS + "refs/heads/main") + "0000";

    assertRefused("POST", "/raw/no/git-receive-%70ack", toMain);
    assertRefused("POST", "/raw/no?service=git-receive-pack", toMain);
    assertRefused("PUT", "/raw/no/refs/heads/main", "1".repeat(40));
    assertRefused("POST", "/raw/no/git-receive-pack", line("push-cert\0") + toMain);
    assertRefused("POST", "/raw/no/git-receive-pack", line(IDS + "refs/heads/agent/x"));
    assertRefused("POST", "/raw/no/git-receive-pack", "0000", "Content-Encoding: gzip");
  }

  @Test
  void jgitsGzippedPushIsRead() throws Exception {
    Path repository = lab.folder();
    local("clone", "-q", "-b", "main", ".", repository);
    Files.writeString(repository.resolve("text"), "some text\n".repeat(100));
    local("-C", repository, "add", "text");
    local("-C", repository, "-c", "user.name=t", "-c", "user.email=t@forge.test", "commit", "-m.");

    assertThat(JGit.push(postern, repository, forge.url("/app.git"), "agent/jgit/"))
        .isEqualTo("OK");
    assertThat(forge.lastRequest().header("Content-Encoding")).isEqualTo("gzip");
    assertThat(JGit.push(postern, repository, forge.url("/app.git"), "release/"))
        .isEqualTo("REJECTED_OTHER_REASON");
    assertThat(refsAtServer()).contains("agent/jgit/").doesNotContain("release/");
  }

  /** A server may skip the optional field, or read on into the second member. */
  @Test
  void gzipThatServersCouldReadInTwoWaysIsRefused() throws IOException {
    String allowed = line(IDS + "refs/heads/agent/x");
    String whole = gzip(allowed + "0000");
    String withName =
        whole.substring(0, 3) + "\10" + whole.substring(4, 10) + "a\0" + whole.substring(10);

    for (String body :
        List.of(
            withName,
            gzip(allowed) + gzip(line(IDS + "refs/heads/main") + "0000"),
            gzip(allowed.repeat(5000) + "0000"),
            whole.substring(0, 20))) {
      Exchange push =
          sandbox
              .tunnel(forge, HTTP_1)
              .begin("POST", "/raw/no/git-receive-pack", "Content-Encoding: gzip");

      assertThat(push.write(body.getBytes(ISO_8859_1)).end().reply().header("Postern-Reason"))
          .isEqualTo("git_ref_not_allowed");
    }
    assertThat(forge.targets()).noneMatch(seen -> seen.startsWith("/raw/no"));
  }

  private static String gzip(String text) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (GZIPOutputStream out = new GZIPOutputStream(bytes)) {
      out.write(text.getBytes(ISO_8859_1));
    }
    return bytes.toString(ISO_8859_1);
  }

  private static void assertRefused(String method, String target, String body, String... headers) {
    Reply reply =
        sandbox.tunnel(forge, HTTP_1).begin(method, target, headers).write(body).end().reply();

    assertThat(reply.header("Postern-Reason")).as(target).isEqualTo("git_ref_not_allowed");
    assertThat(forge.targets()).noneMatch(seen -> seen.startsWith("/raw/no"));
  }

  private static String line(String payload) {
    return "%04x%s".formatted(payload.length() + 4, payload);
  }

  private static Running push(String repository, Object... refs) {
    return sandbox
        .git("-c", "core.compression=0", "push", forge.url(repository))
        .with(refs)
        .in(work)
        .run();
  }

  private static String refsAtServer() {
    return local("--git-dir", server.resolve("app.git"), "show-ref");
  }

  private static void commit(String name, int bytes) throws IOException {
    byte[] content = new byte[bytes];
    new Random(name.hashCode()).nextBytes(content);
    Files.write(work.resolve(name), content);
    local("-c", "core.compression=0", "add", name);
    local("-c", "user.name=test", "-c", "user.email=test@forge.test", "commit", "-m", name);
  }

  private static String local(Object... arguments) {
    return lab.command("git", arguments).in(work).output();
  }
}

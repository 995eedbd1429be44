package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Command;
import dev.postern.kit.Control;
import dev.postern.kit.Exchange;
import dev.postern.kit.GitServer;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Protocol;
import dev.postern.kit.Reply;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Tunnel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Requests that a rule with {@code ask} holds for a person. */
class ApprovalTest {
  static final String KEY = "api-key-0123456789";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final String POLICY =
      """
      credentials: {key: {fromEnv: KEY}}
      allow:
        - {name: deploys, %s, paths: [/deploy/**], credential: key, ask: true}
        - {%1$s, paths: [/mcp], mcp: {tools: [read, {name: delete, ask: true}]}}
        - {%1$s, paths: [/graphql], graphql: {query: ['*'], mutation: [star, {name: merge, ask: true}]}}
        - {%1$s, paths: [/app.git/**], git: {push: [refs/heads/**], ask: true}}
      """
          .formatted(api.rule());
  static final Postern postern = setup().start();
  static final Control control = postern.control();
  static final Sandbox one = postern.sandbox();

  static Setup setup() {
    return lab.postern("%s", POLICY)
        .env("KEY", KEY)
        .config(
            "clients",
            "[{name: one, policy: test, cidr: 127.0.0.1}, {name: two, policy: test, cidr: 127.0.0.2}]");
  }

  @Test
  void personSeesWhatWouldBeSentAndTheChainShowsTheYes() {
    Exchange held = send(one, HTTP_2, "/deploy/web?to=prod", "{\"note\":\"\u001b[2J\"}\nline two");
    String id = control.pending("/deploy/web?to=prod", true).get("id").asText();

    assertThat(control.command("approval", "list").output())
        .contains(
            id + "  one  POST " + api.url("/deploy/web?to=prod"),
            "with credential key",
            "\\u001b[2J",
            "  | line two")
        .doesNotContain(KEY);
    assertThat(api.targets()).doesNotContain("/deploy/web?to=prod");

    control.command("approval", "approve", id).output();

    assertThat(held.reply().outcome()).isEqualTo("200");
    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer " + KEY);
    assertThat(postern.audit().request("/deploy/web").get("approval").asText()).isEqualTo(id);
    assertThat(postern.audit().events("control").toString())
        .containsPattern("approval_approved[^\\]]*\"by\":\"\\w+\"[^\\]]*" + id);
    assertThat(control.call("POST", "approvals/" + id + "/approve", "").status()).isEqualTo(404);
  }

  @Test
  void heldRequestCausesNoLookupOrConnection() {
    Origin quiet = lab.origin("quiet.test", HTTP_1);
    Postern proxy = lab.postern("allow: [{%s, ask: true}]", quiet.rule()).start();

    Exchange held = proxy.sandbox().tunnel(quiet, HTTP_1).send("GET", "/a");
    proxy.control().reject(proxy.control().pending("/a", true), "not today");

    Reply reply = held.reply();
    assertThat(reply.outcome()).isEqualTo("403 approval_rejected");
    assertThat(reply.body()).contains("not today");
    assertThat(quiet.connections()).isEmpty();
    assertThat(lab.dns().namesAsked().toString()).doesNotContain("quiet.test");
  }

  @Test
  void lateYesIsGoodForOneIdenticalRequestEvenAfterAKill() {
    Setup setup = setup().limit("askTimeout", "1s");
    Postern first = setup.start();
    Reply pending = first.sandbox().post(api, "/deploy/late", "{\"v\":1}");
    assertThat(pending.outcome()).isEqualTo("403 approval_pending");
    first.control().approve(first.control().pending("/deploy/late", false));
    first.running().process().destroyForcibly().onExit().join();
    Sandbox sandbox = setup.start().sandbox();

    List<Exchange> others =
        List.of(
            send(sandbox, HTTP_1, "/deploy/late", "{\"v\":2}"),
            send(sandbox, HTTP_1, "/deploy/later", "{\"v\":1}"),
            send(sandbox, HTTP_1, "/deploy/late?force", "{\"v\":1}"),
            send(sandbox, HTTP_1, "/deploy/late", "{\"v\":1}", "X-Force: yes"),
            send(sandbox.from("127.0.0.2"), HTTP_1, "/deploy/late", "{\"v\":1}"));

    assertThat(others).map(other -> other.reply().outcome()).containsOnly("403 approval_pending");
    assertThat(sandbox.post(api, "/deploy/late", "{\"v\":1}").outcome()).isEqualTo("200");
    assertThat(sandbox.post(api, "/deploy/late", "{\"v\":1}").outcome())
        .isEqualTo("403 approval_pending");
    assertThat(api.targets()).filteredOn(target -> target.startsWith("/deploy/late")).hasSize(1);
  }

  @Test
  void heldRequestIsJudgedAgainWhenThePolicyChanges() {
    Postern proxy = setup().start();
    List<Exchange> held =
        Stream.of("denied", "free", "asked")
            .map(name -> send(proxy.sandbox(), HTTP_1, "/deploy/" + name, "{}"))
            .toList();
    eventually().until(() -> proxy.control().list("approvals").size() == 3);

    proxy.reload(
        "%s",
        POLICY.replace(
            "allow:\n",
            "deny: [{host: '%s', paths: [/deploy/denied]}]\nallow:\n  - {%s, paths: [/deploy/free], credential: key}\n"
                .formatted(api.authority(), api.rule())));

    assertThat(held.get(0).reply().outcome()).isEqualTo("403 denied_by_rule");
    assertThat(held.get(1).reply().outcome()).isEqualTo("200");
    assertThat(proxy.control().list("approvals"))
        .map(left -> left.get("url").asText())
        .containsExactly(api.url("/deploy/asked"));
    assertThat(api.targets()).doesNotContain("/deploy/denied", "/deploy/asked");
  }

  @ParameterizedTest
  @EnumSource(Protocol.class)
  void requestWhoseClientLeavesIsNotRecordedAsAllowed(Protocol protocol) {
    String path = "/deploy/left/" + protocol;
    Exchange held = send(one, protocol, path, "{}");
    control.pending(path, true);

    held.abort();
    control.approve(control.pending(path, false));

    JsonNode record = postern.audit().request(path);
    assertThat(record.get("decision").asText() + " " + record.get("reason").asText())
        .isEqualTo("deny approval_pending");
    assertThat(api.targets()).doesNotContain(path);
  }

  @Test
  void floodFillsOnlyItsOwnClientsShare() {
    Postern proxy = setup().start();
    Tunnel flood = proxy.sandbox().tunnel(api, HTTP_2);
    List<Exchange> held =
        IntStream.range(0, 20).mapToObj(i -> flood.send("GET", "/deploy/flood/" + i)).toList();
    eventually().until(() -> proxy.control().list("approvals").size() == 20);
    held.forEach(Exchange::abort);

    assertThat(flood.get("/deploy/flood/more").outcome()).isEqualTo("429 rate_limited");

    Exchange other = send(proxy.sandbox().from("127.0.0.2"), HTTP_1, "/deploy/other", "{}");
    proxy.control().approve(proxy.control().pending("/deploy/other", true));
    assertThat(other.reply().outcome()).isEqualTo("200");
  }

  @Test
  void onlyTheMarkedToolAsksAndItsArgumentsAreShown() {
    String call =
        "{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"tools/call\",\"params\":{\"name\":\"%s\",\"arguments\":{\"repo\":\"app\"}}}";
    assertThat(one.post(api, "/mcp", call.formatted("read")).outcome()).isEqualTo("200");

    Exchange held = send(one, HTTP_1, "/mcp", call.formatted("delete"));
    JsonNode pending = control.pending("/mcp", true);
    control.reject(pending, "keep it");

    assertThat(pending.get("operations").toString()).contains("tool delete");
    assertThat(pending.get("body").asText()).isEqualTo(call.formatted("delete"));
    assertThat(held.reply().body()).contains("\"id\":7", "keep it");
    assertThat(api.targets()).containsOnlyOnce("/mcp");
  }

  @Test
  void onlyTheMarkedMutationAsks() {
    assertThat(one.post(api, "/graphql", "{\"query\":\"mutation { star }\"}").outcome())
        .isEqualTo("200");

    Exchange held =
        send(one, HTTP_1, "/graphql", "{\"query\":\"mutation { star, m: merge(id: 4) }\"}");
    JsonNode pending = control.pending("/graphql", true);
    control.approve(pending);

    assertThat(pending.get("operations").toString()).contains("mutation merge");
    assertThat(held.reply().outcome()).isEqualTo("200");
  }

  /** The second pack is too large for one buffer, so that git probes first and then streams. */
  @ParameterizedTest
  @ValueSource(ints = {10, 5 << 20})
  void realPushWaitsWithItsRefsShownAndLandsOnlyOnAYes(int bytes) throws IOException {
    Path server = lab.folder();
    Path work = lab.folder();
    api.on("/app.git", new GitServer(lab, server));
    git(server, "init", "--bare", "app.git");
    git(work, "init", "-b", "main");
    byte[] content = new byte[bytes];
    new Random(bytes).nextBytes(content);
    Files.write(work.resolve("file"), content);
    git(work, "add", ".");
    git(work, "-c", "user.name=A", "-c", "user.email=a@example.test", "commit", "-m", "first");
    String commit = git(work, "rev-parse", "main").strip();
    Command push = one.git("push", api.url("/app.git"), "main").in(work);

    Running refused = push.start();
    JsonNode pending = control.pending("/git-receive-pack", true);
    assertThat(pending.get("refs").toString()).contains("refs/heads/main", commit);
    control.reject(pending, "open a pull request");

    assertThat(refused.exitStatus()).isNotZero();
    assertThat(refused.stderr()).contains("[remote rejected]", "open a pull request");
    assertThat(one.git("ls-remote", api.url("/app.git")).output()).isEmpty();

    Running approved = push.start();
    control.approve(control.pending("/git-receive-pack", true));

    assertThat(approved.exitStatus()).as(approved.stderr()).isZero();
    assertThat(one.git("ls-remote", api.url("/app.git")).output()).contains(commit);
  }

  @Test
  void webhookIsSignedAndHoldsNoQueryOrBody() throws Exception {
    byte[] secret = "a-secret-of-enough-bytes".getBytes(UTF_8);
    Origin chat = lab.origin("chat.test", HTTP_1);
    CompletableFuture<Exchange> hook = chat.holds("/hook");
    Postern proxy =
        setup()
            .config(
                "control",
                "{webhook: {url: '%s', secretEnv: HOOK, private: [127.0.0.1/32]}}"
                    .formatted(chat.url("/hook")))
            .env("HOOK", "whsec_" + Base64.getEncoder().encodeToString(secret))
            .start();

    send(proxy.sandbox(), HTTP_1, "/deploy/hooked?hush=1", "{\"hush\":1}");

    String body = hook.get(30, TimeUnit.SECONDS).text();
    hook.join().respond(204).end();
    Head head = chat.lastRequest();
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(secret, "HmacSHA256"));
    byte[] signature =
        mac.doFinal(
            String.join(".", head.header("webhook-id"), head.header("webhook-timestamp"), body)
                .getBytes(UTF_8));
    assertThat(head.header("webhook-signature"))
        .isEqualTo("v1," + Base64.getEncoder().encodeToString(signature));
    assertThat(body)
        .contains(
            "approval.pending",
            api.url("/deploy/hooked"),
            proxy.control().pending("hush=1", true).get("id").asText())
        .doesNotContain("hush");
  }

  private static Exchange send(
      Sandbox sandbox, Protocol protocol, String target, String body, String... headers) {
    String[] all =
        Stream.concat(
                Stream.of("Content-Length: " + body.length(), "Content-Type: application/json"),
                Stream.of(headers))
            .toArray(String[]::new);
    return sandbox.tunnel(api, protocol).begin("POST", target, all).write(body).end();
  }

  private static String git(Path folder, Object... words) {
    return lab.command("git", words).in(folder).output();
  }
}

package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.Control;
import dev.postern.kit.CorporateProxy;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Site;
import dev.postern.kit.Tunnel;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A grant opens no private range, so the origin is behind a corporate proxy. */
class GrantTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final CorporateProxy gateway = lab.own(new CorporateProxy("robot", "gateway-password"));
  static final Origin origin = lab.origin("unused.test", HTTP_1, lab.ca().issue("docs.example"));
  static final Site docs = gateway.publishes(origin, "docs.example", 443);
  static final Origin keyedOrigin =
      lab.origin("unused.test", HTTP_1, lab.ca().issue("forge.example"));
  static final Site forge = gateway.publishes(keyedOrigin, "forge.example", 443);
  static final Origin inside = lab.origin("api.test", HTTP_1);
  static final Postern postern = setup().start();
  static final Control control = postern.control();
  static final Sandbox one = postern.sandbox();
  static final Sandbox two = one.from("127.0.0.2");

  static Setup setup() {
    return gateway
        .carries(
            lab.postern(
                """
                credentials: {key: {fromEnv: KEY}}
                deny: [{name: no-admin, host: forge.example, paths: [/admin/**]}]
                allow:
                  - {host: forge.example, paths: [/repos/**], credential: key, maxUpload: 1KiB}
                  - {%s, paths: [/open]}
                """,
                inside.rule()))
        .env("KEY", "forge-key-0123456789")
        .config(
            "clients",
            "[{name: one, policy: test, cidr: 127.0.0.1}, {name: two, policy: test, cidr: 127.0.0.2}]");
  }

  @AfterEach
  void revokeAll() {
    control
        .list("grants")
        .forEach(grant -> control.call("DELETE", "grants/" + grant.get("id").asText(), ""));
  }

  @Test
  void grantIsForThatClientMethodAndPathAndTheChainShowsIt() {
    Reply denial = one.get(docs, "/guide");
    String request = denial.header("Postern-Request-Id");

    JsonNode grant =
        Audit.parse(
            control
                .command("grant", "create", "--request", request, "--for", "10m", "--json")
                .env("SUDO_USER", "ada")
                .output());
    String id = grant.get("id").asText();

    assertThat(one.get(docs, "/guide?page=2").outcome()).isEqualTo("200");
    assertThat(
            List.of(
                two.get(docs, "/guide"),
                one.get(docs, "/guide/more"),
                one.request("DELETE", docs, "/guide"),
                one.get(docs, "/guide", "X-HTTP-Method-Override: DELETE")))
        .allMatch(reply -> reply.status() == 403);
    assertThat(control.command("grant", "list").output())
        .contains(id, "one may GET docs.example:443 /guide");
    eventually()
        .untilAsserted(
            () ->
                assertThat(postern.audit().events("request"))
                    .filteredOn(record -> record.path("grant").asText().equals(id))
                    .singleElement()
                    .satisfies(use -> assertThat(use.get("decision").asText()).isEqualTo("allow")));
    assertThat(changes(id).get(0).toString())
        .contains(
            "\"grant_created\"",
            "\"by\":\"" + System.getProperty("user.name"),
            "\"on_behalf_of\":\"ada\"",
            request);

    assertThat(control.command("grant", "revoke", id).output()).contains(id);
    assertThat(one.get(docs, "/guide").outcome()).isEqualTo("403 host_not_allowed");
    eventually().until(() -> changes(id).toString().contains("grant_revoked"));
  }

  @Test
  void ofAHundredAtOnceExactlyThreePass() {
    control.grant(one.get(docs, "/counted"), ", 'uses': 3");
    List<Tunnel> tunnels = Stream.generate(() -> one.tunnel(docs, HTTP_1)).limit(100).toList();

    List<Exchange> sent =
        tunnels.parallelStream().map(tunnel -> tunnel.send("GET", "/counted")).toList();

    assertThat(sent)
        .map(exchange -> exchange.reply().status())
        .filteredOn(status -> status != 403)
        .containsExactly(200, 200, 200);
    assertThat(origin.targets()).filteredOn("/counted"::equals).hasSize(3);
    tunnels.forEach(Tunnel::close);
  }

  @Test
  void grantAttachesNoCredentialAndOutranksNoDenyRuleOrBound() {
    control.grant(one.get(forge, "/other"), ", 'methods': ['*'], 'paths': ['/**']");

    assertThat(one.get(forge, "/other").outcome()).isEqualTo("200");
    assertThat(keyedOrigin.lastRequest().headerNames()).doesNotContain("authorization");
    Reply denied = one.get(forge, "/admin/keys");
    Reply large = one.post(forge, "/repos/a", "x".repeat(2000));
    assertThat(denied.outcome()).isEqualTo("403 denied_by_rule");
    assertThat(large.outcome()).isEqualTo("413 upload_too_large");
    assertThat(List.of(denied, large))
        .allSatisfy(
            reply ->
                assertThat(control.tryGrant(reply, "").text("error"))
                    .contains("no grant can lift"));
  }

  @Test
  void grantOpensNoPrivateRange() {
    control.grant(one.get(inside, "/closed"), "");

    assertThat(one.get(inside, "/closed").outcome()).isEqualTo("403 private_address");
    assertThat(inside.targets()).doesNotContain("/closed");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/**", "/*", "/a/../**"})
  void pathThatTheSandboxChoseIsNeverAPattern(String path) {
    control.tryGrant(one.get(docs, path), "");

    assertThat(one.get(docs, "/anything").status()).isEqualTo(403);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void revokingOrExpiryEndsAnOpenRequest(boolean revoke) {
    String path = "/stream/" + revoke;
    CompletableFuture<Exchange> served = origin.holds(path);
    Reply denial = one.get(docs, path);
    Tunnel tunnel = one.tunnel(docs, HTTP_1);
    String id = control.grant(denial, revoke ? ", 'uses': 1" : ", 'for': '3s'");
    Exchange stream = tunnel.send("GET", path);
    served.join().respond(200).write("first");
    stream.head();
    stream.readThrough("first");

    if (revoke) {
      control.change("DELETE", "grants/" + id, "");
    }

    assertThatThrownBy(stream::rest).isInstanceOf(Exchange.CutShort.class);
    assertThat(one.get(docs, path).status()).isEqualTo(403);
  }

  @Test
  void whatWasConfirmedOutlivesAKill() {
    Setup setup = setup().config("temporaryClients", "{policies: [test]}");
    Postern first = setup.start();
    String kept = first.control().client("kept", "1h");
    String revoked = first.control().client("revoked", "1h");
    Sandbox before = first.sandbox().from("127.0.0.3").withPassword(kept);
    first.control().grant(before.get(docs, "/twice"), ", 'uses': 2");
    first
        .control()
        .change("DELETE", "grants/" + first.control().grant(before.get(docs, "/never"), ""), "");
    first.control().change("DELETE", "clients/revoked", "");
    assertThat(before.get(docs, "/twice").status()).isEqualTo(200);

    first.running().process().destroyForcibly().onExit().join();
    Sandbox after = setup.start().sandbox().from("127.0.0.3");

    assertThat(
            Stream.of("/twice", "/twice", "/never")
                .map(path -> after.withPassword(kept).get(docs, path).status()))
        .containsExactly(200, 403, 403);
    assertThat(after.withPassword(revoked).get(lab.plainOrigin("plain.test"), "/").outcome())
        .isEqualTo("407 unknown_client");
    assertThat(first.file("state/control.jsonl")).content().doesNotContain(kept);
  }

  @Test
  void clientThatWasRemovedDuringAStopLosesItsGrants() {
    Setup setup = setup();
    Postern first = setup.start();
    first.control().grant(first.sandbox().get(docs, "/left"), "");
    first.stop();

    Postern second =
        setup.config("clients", "[{name: two, policy: test, cidr: 127.0.0.2}]").start();

    assertThat(second.control().list("grants")).isEmpty();
  }

  @Test
  void proxyThatDoesNotAnswerIsNeverTakenForOneWithNothing() throws IOException {
    Path socket = postern.file("state/control-frozen.sock");
    try (ServerSocketChannel frozen = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      frozen.bind(UnixDomainSocketAddress.of(Path.of("").toAbsolutePath().relativize(socket)));
      String id = control.grant(one.get(docs, "/listed"), "");

      Running revoke = control.command("grant", "revoke", "g-0").start();
      Running list = control.command("grant", "list").run();

      assertThat(list.stdout()).contains(id);
      assertThat(List.of(list, revoke))
          .allSatisfy(
              run -> {
                assertThat(run.exitStatus()).isNotZero();
                assertThat(run.stderr()).contains("control-frozen.sock does not answer");
              });
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      grant create --request nothing      | there is no recent denial nothing
      grant create --request x --for soon | soon is not a duration
      grant revoke g-0                    | there is no grant g-0
      approval approve ../x               | no approval
      client revoke one                   | a client of the config file
      client create --policy test --ttl 1h | add temporaryClients
      """)
  void mistakeGetsOneClearLine(String words, String message) {
    Running run = control.command((Object[]) words.split(" ")).run();

    assertThat(run.exitStatus()).isNotZero();
    assertThat(run.stderr()).contains(message).hasLineCount(1);
  }

  @Test
  void proxyThatIsNotRunningGetsOneClearLine() {
    Running run = new Control(lab, lab.folder()).command("grant", "list").run();

    assertThat(run.exitStatus()).isNotZero();
    assertThat(run.stderr()).contains("no Postern is running").hasLineCount(1);
  }

  private static List<JsonNode> changes(String id) {
    return postern.audit().events("control").stream()
        .filter(record -> record.path("id").asText().equals(id))
        .toList();
  }
}

package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Protocol;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Site;
import dev.postern.kit.TestCa;
import dev.postern.kit.Tunnel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Promises 5 and 6: where a credential goes, and where it never shows. */
class CredentialTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String TOKEN = "tok-" + UUID.randomUUID();
  static final Origin api = lab.origin("api.test", HTTP_2);
  static final Origin cdn = lab.origin("cdn.test", HTTP_1);
  static final Origin plain = lab.plainOrigin("plain.test");
  static final List<Origin> unverifiable =
      List.of(
          lab.origin("untrusted.test", HTTP_1, new TestCa(lab.folder()).issue("untrusted.test")),
          lab.origin("misnamed.test", HTTP_1, lab.ca().issue("api.test")),
          lab.origin("expired.test", HTTP_1, lab.ca().issueExpired("expired.test")));
  static final Site dead = lab.deadSite("dead.test");
  static final Path tokenFile = lab.file("token", TOKEN + "\n");
  static final Sandbox sandbox = setup().start().sandbox();

  static Setup setup() {
    return lab.postern(
            """
        allow:
          - {%1$s, paths: [/header], credential: header}
          - {%1$s, paths: [/basic], credential: basic}
          - {%1$s, paths: [/query], credential: query}
          - {%1$s, paths: [/public]}
          - {%1$s, credential: bearer}
          - {%2$s}
          - {%3$s, credential: bearer}
          - {%4$s, credential: query}
          - {%5$s, credential: bearer}
          - {%6$s, credential: bearer}
          - {%7$s, credential: bearer}
        credentials:
          bearer: {file: '%8$s', inject: bearer, placeholderEnv: API_TOKEN}
          header: {fromEnv: KEY, inject: {header: x-api-key, format: "key={secret};"}}
          basic: {fromEnv: KEY, inject: {basic: robot}}
          query: {fromEnv: KEY, inject: {query: key}}
        """,
            api.rule(),
            cdn.rule(),
            plain.rule(),
            dead.rule(),
            unverifiable.get(0).rule(),
            unverifiable.get(1).rule(),
            unverifiable.get(2).rule(),
            tokenFile)
        .env("KEY", TOKEN);
  }

  @ParameterizedTest
  @EnumSource
  void eachFormReplacesWhatTheClientPutThere(Protocol protocol) {
    Tunnel tunnel = sandbox.tunnel(api, protocol);

    tunnel.get("/bearer", "Authorization: Bearer one", "Authorization: Bearer two");
    assertThat(api.lastRequest().all("Authorization")).containsExactly("Bearer " + TOKEN);
    tunnel.get("/header", "X-Api-Key: placeholder");
    assertThat(api.lastRequest().all("X-Api-Key")).containsExactly("key=" + TOKEN + ";");
    tunnel.get("/basic", "Authorization: " + Sandbox.basic("robot", "placeholder"));
    assertThat(api.lastRequest().all("Authorization"))
        .containsExactly(Sandbox.basic("robot", TOKEN));
    tunnel.get("/query?a=%2f&key=placeholder");
    assertThat(api.lastRequest().target()).isEqualTo("/query?a=%2f&key=" + TOKEN);
    tunnel.get("/query?a=1;key=");
    assertThat(api.lastRequest().target()).isEqualTo("/query?a=1;key=&key=" + TOKEN);

    tunnel.get("/public");
    assertThat(api.lastRequest().headerNames()).doesNotContain("authorization", "x-api-key");
  }

  @Test
  void clientCannotHaveTheCredentialDroppedAsHopByHop() {
    sandbox.get(api, "/hop", "Connection: Authorization");

    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer " + TOKEN);
  }

  @Test
  void placeholderInABodyIsLeftAlone() {
    String exports = setup().config("listen", "127.0.0.1:" + dead.port()).command("env").output();
    String placeholder = lab.command("sh", "-c", exports + "\nprintf %s \"$API_TOKEN\"").output();
    assertThat(placeholder).isNotEmpty();
    assertThat(exports).doesNotContain(TOKEN);
    var held = api.holds("/chat");

    sandbox
        .tunnel(api, HTTP_1)
        .begin("POST", "/chat")
        .write("{\"text\":\"" + placeholder + "\"}")
        .end();

    assertThat(held.join().text()).isEqualTo("{\"text\":\"" + placeholder + "\"}");
  }

  @Test
  void redirectIsReturnedAndTheNextHopHasNoCredential() {
    api.redirects("/asset", cdn.url("/blob"));

    assertThat(sandbox.get(api, "/asset").header("Location")).isEqualTo(cdn.url("/blob"));
    assertThat(cdn.requests()).isEmpty();

    assertThat(sandbox.curl("--location-trusted", api.url("/asset")).output()).isEqualTo("ok");
    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer " + TOKEN);
    assertThat(cdn.lastRequest().headerNames()).doesNotContain("authorization");
  }

  @Test
  void deniedRedirectNamesTheHostItLedTo() {
    api.redirects("/moved", cdn.named("denied.test").url("/blob"));

    assertThat(sandbox.curl("--location", api.url("/moved")).output())
        .contains("egress policy", "denied.test");
  }

  @Test
  void credentialNeverGoesInCleartext() {
    assertThat(sandbox.get(plain, "/").outcome()).isEqualTo("403 cleartext_credential");
    assertThat(sandbox.connected(plain).send(sandbox.head("GET", "/", plain)).reply().outcome())
        .isEqualTo("403 cleartext_credential");
    assertThat(plain.requests()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void originThatCannotBeVerifiedGetsNothing(int index) {
    Origin origin = unverifiable.get(index);

    assertThat(sandbox.get(origin, "/").outcome()).as(origin.host()).isEqualTo("502 upstream_tls");
    assertThat(origin.requests()).isEmpty();
  }

  @Test
  void traceWouldReflectTheCredentialSoIsRefused() {
    assertThat(sandbox.request("TRACE", api, "/trace").status()).isEqualTo(403);
    assertThat(api.targets()).doesNotContain("/trace");
  }

  @Test
  void credentialIsInNothingThatTheProxyWritesEvenWhenRequestsFail() {
    Postern verbose = setup().env("POSTERN_LOG", "debug").start();
    api.on("/query?fail", (request, exchange) -> exchange.abort());
    List<Reply> replies = new ArrayList<>();
    for (String target : List.of("/bearer", "/header", "/basic", "/query", "/query?fail")) {
      replies.add(verbose.sandbox().get(api, target));
    }
    replies.add(verbose.sandbox().get(dead, "/"));
    replies.add(verbose.sandbox().get(unverifiable.get(0), "/"));

    assertThat(replies)
        .extracting(Reply::status)
        .containsExactly(200, 200, 200, 200, 502, 502, 502);
    assertThat(replies + verbose.everythingWritten())
        .contains("/basic")
        .doesNotContain(TOKEN, Sandbox.basic("robot", TOKEN).substring("Basic ".length()));
  }
}

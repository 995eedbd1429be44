package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.Exchange;
import dev.postern.kit.JwtIssuer;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Vault;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A JWT as the proxy password. */
class SignedTokenTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Origin plain = lab.plainOrigin("plain.test");
  static final Origin keys = lab.origin("issuer.test", HTTP_1);
  static final JwtIssuer issuer = new JwtIssuer();
  static final Vault vault = lab.vault();
  static final Postern postern = start(issuer.serveOn(keys));

  private static Postern start(String jwt) {
    return lab.postern(
            """
            credentials: {key: {vault: {path: 'secret/agents/{claim.project}', field: token}, inject: bearer}}
            allow:
              - {%s, paths: [/own/**], credential: key}
              - {%s, paths: [/open/**]}
              - {%s, paths: [/paced], rate: 1/h}
              - {%s, paths: [/open/**]}
            """,
            api.rule(), api.rule(), plain.rule(), plain.rule())
        .vault(vault)
        .limit("maxConnectionsPerClient", 8)
        .config("clients", "[{name: hosted, policy: test, jwt: " + jwt + "}]")
        .start();
  }

  private static Sandbox with(String token) {
    return postern.sandbox().withPassword(token);
  }

  @Test
  void claimsOfEachTokenChooseTheSecret() {
    vault.store("red", "token-of-the-red-project");
    vault.store("blue", "token-of-the-blue-project");

    for (String project : List.of("red", "blue")) {
      String path = "/own/" + project;
      assertThat(with(issuer.token("s1", "project", project)).get(api, path).outcome())
          .isEqualTo("200");
      assertThat(api.lastRequest().header("Authorization"))
          .isEqualTo("Bearer token-of-the-" + project + "-project");
      assertThat(postern.audit().request(path).at("/client/name").asText()).isEqualTo("hosted/s1");
    }
    for (String project : Arrays.asList("../agents/red", "red/", "", null)) {
      assertThat(with(issuer.token("s1", "project", project)).get(api, "/own/other").outcome())
          .endsWith("secret_unavailable");
    }
  }

  static Stream<Arguments> badTokens() throws Exception {
    Map<String, Object> good = JwtIssuer.claims("bad");
    String hmacInput = JwtIssuer.unsigned(Map.of("alg", "HS256", "kid", issuer.keyId()), good);
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(issuer.jwks().getBytes(UTF_8), "HmacSHA256"));
    long now = Instant.now().getEpochSecond();
    return Stream.of(
        Arguments.of("not a signed JWT", JwtIssuer.unsigned(Map.of("alg", "none"), good) + "."),
        Arguments.of(
            "not signed with RSA or ECDSA",
            hmacInput + "." + JwtIssuer.base64(mac.doFinal(hmacInput.getBytes(UTF_8)))),
        Arguments.of("not signed by a key", new JwtIssuer().token("bad")),
        Arguments.of(
            "not signed by a key",
            new JwtIssuer().sign(Map.of("alg", "RS256", "kid", issuer.keyId()), good)),
        Arguments.of(
            "not signed by a key",
            issuer.sign(Map.of("alg", "RS256", "crit", List.of("x"), "x", 1), good)),
        Arguments.of("another audience", issuer.token("bad", "aud", "other")),
        Arguments.of("another audience", issuer.token("bad", "aud", null)),
        Arguments.of("wrong team_id", issuer.token("bad", "team_id", "t2")),
        Arguments.of("wrong team_id", issuer.token("bad", "team_id", List.of("t1"))),
        Arguments.of("wrong team_id", issuer.token("bad", "team_id", null)),
        Arguments.of(
            "an issuer that is no client's", issuer.token("bad", "iss", "https://other.example")),
        Arguments.of("has expired", issuer.token("bad", "exp", now - 1)),
        Arguments.of("has no expiry", issuer.token("bad", "exp", null)),
        Arguments.of("not valid yet", issuer.token("bad", "nbf", now + 3000)),
        Arguments.of("needs a sub claim", issuer.token("two\nlines")),
        Arguments.of("longer than", issuer.token("bad", "padding", "x".repeat(7000))));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("badTokens")
  void badTokenIsRefusedAndRecorded(String why, String token) {
    Reply reply = with(token).get(plain, "/open/bad");

    assertThat(reply.outcome()).isEqualTo("407 unknown_client");
    assertThat(reply.body()).contains(why);
    assertThat(postern.audit().request(reply).path("decision").asText()).isEqualTo("deny");
    assertThat(plain.targets()).doesNotContain("/open/bad");
    assertThat(postern.audit().lines() + postern.running().stderr()).doesNotContain(token);
  }

  @Test
  void callerWithNoTokenIsAskedForOne() {
    assertThat(postern.sandbox().get(plain, "/open/bad").outcome()).isEqualTo("407 unknown_client");
  }

  @Test
  void openRequestEndsWhenItsTokenExpires() {
    var held = api.holds("/open/expiring");
    String token = issuer.token("brief", "exp", Instant.now().getEpochSecond() + 5);
    Exchange stream = with(token).tunnel(api, HTTP_1).send("GET", "/open/expiring");
    held.join().respond(200).write("begun");
    stream.head();

    assertThatThrownBy(stream::rest).isInstanceOf(Exchange.CutShort.class);
    assertThat(postern.audit().request("/open/expiring").path("reason").asText())
        .isEqualTo("unknown_client");
  }

  @Test
  void grantIsItsSubjectsAloneAndEndsWithTheLastToken() {
    Sandbox owner = with(issuer.token("granted", "exp", Instant.now().getEpochSecond() + 5));
    postern.control().grant(owner.get(plain, "/closed"), "");

    // Past the policy, since no grant opens a private range.
    assertThat(owner.get(plain, "/closed").outcome()).isNotEqualTo("403 path_not_allowed");
    assertThat(with(issuer.token("other")).get(plain, "/closed").outcome())
        .isEqualTo("403 path_not_allowed");
    eventually().until(() -> postern.control().list("grants").isEmpty());
  }

  @Test
  void limitsFollowTheSubjectAndNotTheAddress() {
    Sandbox greedy = with(issuer.token("greedy"));
    assertThat(with(issuer.token("paced")).get(plain, "/paced").outcome()).isEqualTo("200");
    for (int i = 0; i < 8; i++) {
      lab.own(greedy.tlsWire(api));
    }

    assertThat(greedy.get(plain, "/open/more").outcome()).isEqualTo("503 overloaded");
    assertThat(greedy.from("127.0.0.9").get(plain, "/open/more").outcome())
        .isEqualTo("503 overloaded");
    assertThat(with(issuer.token("paced")).get(plain, "/paced").outcome())
        .isEqualTo("429 rate_limited");
    assertThat(with(issuer.token("modest")).get(plain, "/paced").outcome()).isEqualTo("200");
  }

  @Test
  void replicaServesTheSameTokenUntilItsKeyIsWithdrawnAndFetchesSeldom() {
    JwtIssuer rotating = new JwtIssuer();
    Origin site = lab.origin("rotating.test", HTTP_1);
    String jwt = rotating.serveOn(site);
    long began = System.nanoTime();
    List<Postern> replicas = List.of(start(jwt), start(jwt));
    String old = rotating.token("s1");
    replicas.forEach(
        one ->
            assertThat(one.sandbox().withPassword(old).get(plain, "/open/").outcome())
                .isEqualTo("200"));
    Sandbox caller = replicas.get(0).sandbox();
    var held = api.holds("/open/withdrawn");
    Exchange stream = caller.withPassword(old).tunnel(api, HTTP_1).send("GET", "/open/withdrawn");
    held.join().respond(200);
    stream.head();

    for (int i = 0; i < 100; i++) {
      String forged =
          JwtIssuer.unsigned(Map.of("alg", "RS256", "kid", "key-" + i), JwtIssuer.claims("s1"))
              + ".AAAA";
      assertThat(caller.withPassword(forged).get(plain, "/open/").status()).isEqualTo(407);
    }
    rotating.rotate();
    String next = rotating.token("s1");
    eventually()
        .pollInterval(Duration.ofMillis(250))
        .until(() -> caller.withPassword(next).get(plain, "/open/").status() == 200);

    assertThat(caller.withPassword(old).get(plain, "/open/").status()).isEqualTo(407);
    assertThatThrownBy(stream::rest).isInstanceOf(Exchange.CutShort.class);
    long pauses = Duration.ofNanos(System.nanoTime() - began).toSeconds() / 10;
    assertThat(site.requests()).hasSizeLessThanOrEqualTo(replicas.size() + (int) pauses);
  }
}

package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Head;
import dev.postern.kit.JwtIssuer;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import dev.postern.kit.TestCa;
import dev.postern.kit.TlsPort;
import dev.postern.kit.Wire;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code listenForwarded}: a provider sends ordinary requests, with their targets in headers. */
class ForwardedTest {
  private static final String KEY = "api-key-0123456789";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Origin modern = lab.origin("modern.test", HTTP_2);
  static final Origin plain = lab.plainOrigin("plain.test");
  static final JwtIssuer issuer = new JwtIssuer();
  static final String TOKEN = issuer.token("one");
  static final Postern postern = start();
  static final TlsPort port = new TlsPort(postern.port("forwarded"), lab.ca());

  static Postern start() {
    TestCa.Identity own = lab.ca().issue("postern.test");
    return lab.postern(
            """
            credentials: {key: {fromEnv: KEY, inject: bearer}}
            allow: [{%s, paths: [/v1/**], credential: key}, {%s, credential: key}, {%s}]
            """,
            api.rule(), modern.rule(), plain.rule())
        .env("KEY", KEY)
        // A request with no token must not pass for the client that has the provider's address.
        .config(
            "clients",
            "[{name: hosted, policy: test, jwt: %s}, {name: near, policy: test, cidr: 127.0.0.1}]"
                .formatted(issuer.serveOn(lab.origin("issuer.test", HTTP_1))))
        .config(
            "listenForwarded",
            "{address: 127.0.0.1:0, cert: '%s', key: '%s', headerPrefix: sent-, tokenHeader: who}"
                .formatted(
                    lab.file("tls.crt", own.certificatePem()), lab.file("tls.key", own.keyPem())))
        .start();
  }

  static Stream<Named<Origin>> secureOrigins() {
    return Stream.of(Named.of("HTTP/1.1", api), Named.of("HTTP/2", modern));
  }

  @ParameterizedTest(autoCloseArguments = false)
  @MethodSource("secureOrigins")
  void theOriginGetsTheCredentialAndNoneOfTheProvidersHeaders(Origin origin) {
    String path = "/v1/" + origin.host();

    Reply reply = send(head(origin, path + "?q=a%20b", TOKEN) + "SENT-Region: eu\nAccept: a/b\n");

    Head seen = origin.lastRequest();
    assertThat(reply.outcome()).isEqualTo("200");
    assertThat(seen.target()).isEqualTo(path + "?q=a%20b");
    assertThat(seen.authority()).isEqualTo(origin.authority());
    assertThat(seen.header("Authorization")).isEqualTo("Bearer " + KEY);
    assertThat(seen.header("Accept")).isEqualTo("a/b");
    assertThat(seen.headerNames()).doesNotContain("who").noneMatch(name -> name.contains("sent-"));
    assertThat(clientOf(path)).isEqualTo("hosted/one");
    assertThat(postern.audit().lines().toString()).doesNotContain(TOKEN);
  }

  @Test
  void theSchemeMayBePlain() {
    Reply reply = send(with(head(plain, "/plain", TOKEN), "scheme", "http"));

    assertThat(reply.outcome()).isEqualTo("200");
    assertThat(plain.lastRequest().target()).isEqualTo("/plain");
  }

  @Test
  void thePolicyJudgesTheForwardedTargetAndNotTheRequestLine() {
    String head = head(api, "/admin", TOKEN).replace("GET /hook", "GET /v1/allowed");

    assertRefused(head, "403 path_not_allowed");
    assertRefused(head(api.named("denied.test"), "/v1/", TOKEN), "403 host_not_allowed");
  }

  @Test
  void eachRequestOnOneConnectionHasItsOwnIdentity() {
    try (Wire wire = port.connect()) {
      String upload = head(api, "/v1/first", TOKEN).replace("GET ", "POST ");
      assertThat(wire.send(upload + "Content-Length: 2\n\n{}").reply().outcome()).isEqualTo("200");
      assertThat(wire.send(head(api, "/v1/second", issuer.token("two")) + "\n").reply().outcome())
          .isEqualTo("200");
      assertThat(wire.send(head(api, "/v1/third", TOKEN) + "\n").reply().outcome())
          .isEqualTo("200");
      assertThat(wire.send(anonymous() + "\n").reply().outcome()).isEqualTo("403 unknown_client");
    }

    assertThat(Stream.of("/v1/first", "/v1/second", "/v1/third").map(ForwardedTest::clientOf))
        .containsExactly("hosted/one", "hosted/two", "hosted/one");
  }

  static Stream<Named<String>> badTokens() {
    return Stream.of(
        Named.of("missing", ""),
        Named.of("empty", "who:\n"),
        Named.of("repeated", ("who: " + TOKEN + "\n").repeat(2)),
        Named.of("after an empty one", "who:\nwho: " + TOKEN + "\n"),
        Named.of("no JWT", "who: guess\n"),
        Named.of("forged", "who: " + new JwtIssuer().token("one") + "\n"),
        Named.of("expired", "who: " + issuer.token("one", "exp", 1) + "\n"),
        Named.of("another team's", "who: " + issuer.token("one", "team_id", "t2") + "\n"),
        Named.of("as a password", "Proxy-Authorization: " + Sandbox.basic("a", TOKEN) + "\n"));
  }

  @ParameterizedTest
  @MethodSource("badTokens")
  void withoutOneGoodTokenTheAnswerIs403(String lines) {
    Reply reply = assertRefused(anonymous() + lines, "403 unknown_client");

    assertThat(reply.header("Proxy-Authenticate")).isNull();
  }

  @Test
  void withNoTokenTheRecordNamesNoClient() {
    JsonNode record = postern.audit().request(send(anonymous()));

    assertThat(record.at("/client/name").asText()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"scheme", "host", "port", "path"})
  void eachForwardedHeaderComesExactlyOnce(String name) {
    String head = head(api, "/v1/once", TOKEN);
    String line = head.lines().filter(one -> one.startsWith("sent-" + name)).findAny().get() + "\n";

    assertRefused(head.replace(line, ""), "400 bad_request");
    assertRefused(head + line, "400 bad_request");
    assertRefused(with(head, name, ""), "400 bad_request");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          path   | /v1/a b
          path   | /v1/a HTTP/1.1
          path   | v1/a
          path   | @plain.test/v1/a
          path   | https://plain.test/v1/a
          path   | /v1/é
          host   | api.test/v1
          host   | plain.test@api.test
          host   | api.test:443
          host   | api.test#
          host   | api.test, plain.test
          port   | 0
          port   | 65536
          port   | https
          port   | 443/v1
          port   | 1@api.test:443
          scheme | ftp
          scheme | https://plain.test/?
          """)
  void malformedTargetIsRefused(String name, String value) {
    assertRefused(with(head(api, "/v1/malformed", TOKEN), name, value), "400 bad_request");
  }

  @Test
  void connectOpensNoTunnel() {
    String head = head(api, "/v1/", TOKEN).replace("GET /hook", "CONNECT " + api.authority());

    assertRefused(head, "400 bad_request");
  }

  /** A request's head, but for the empty line at its end. */
  private static String head(Site site, String path, String token) {
    return """
        GET /hook HTTP/1.1
        Host: postern.test
        sent-scheme: https
        sent-host: %s
        sent-port: %d
        sent-path: %s
        who: %s
        """
        .formatted(site.host(), site.port(), path, token);
  }

  private static String anonymous() {
    return head(api, "/v1/anonymous", "").replace("who: \n", "");
  }

  private static String with(String head, String name, String value) {
    return head.replaceFirst("(?m)^(sent-" + name + ":).*", "$1 " + value);
  }

  private static Reply send(String head) {
    try (Wire wire = port.connect()) {
      return wire.send(head + "\n").reply();
    }
  }

  private static String clientOf(String path) {
    return postern.audit().request(path).at("/client/name").asText();
  }

  private static Reply assertRefused(String head, String outcome) {
    int before = api.requests().size() + plain.requests().size();

    Reply reply = send(head);

    assertThat(reply.outcome()).isEqualTo(outcome);
    JsonNode record = postern.audit().request(reply);
    assertThat(record.path("status") + " " + record.path("reason").asText()).isEqualTo(outcome);
    assertThat(api.requests().size() + plain.requests().size()).isEqualTo(before);
    return reply;
  }
}

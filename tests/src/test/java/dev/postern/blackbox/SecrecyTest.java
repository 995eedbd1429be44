package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.postern.kit.Canary;
import dev.postern.kit.Exchange;
import dev.postern.kit.GitHubMock;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Protocol;
import dev.postern.kit.RawOrigin;
import dev.postern.kit.Reply;
import dev.postern.kit.RsaKey;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import dev.postern.kit.TokenIssuer;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Vault;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One whole run, with echoes, faults and a rotation, and a search of all that came out of it. */
class SecrecyTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final List<String> PLACES = List.of("/bearer", "/header", "/basic", "/query");
  static final List<String> KINDS =
      List.of(
          "/client",
          "/refresh",
          "/google",
          "/app",
          "/v2/app/tags/list",
          "/s3",
          "/pair",
          "/bot*",
          "/command");
  static final Canary FIRST = new Canary();
  static final Canary SECOND = new Canary();
  static final Canary UNFIT = new Canary();

  final Origin api = lab.origin("api.test", HTTP_2);
  final Site dead = lab.deadSite("dead.test");
  final RawOrigin garbled =
      lab.rawOrigin("garbled.test", wire -> wire.send(describe(wire.head()) + "\n\n"));
  final StringBuilder responses = new StringBuilder();

  @Test
  void noFormOfASecretIsInAnyOutput() {
    Vault vault = lab.vault();
    vault.shippedPolicy("postern");
    vault.recordCalls();
    vault.store("api", FIRST.raw());
    vault.store("unfit", UNFIT.raw() + "\n" + UNFIT.raw());
    PLACES.forEach(place -> api.on(place, SecrecyTest::echo));
    Postern postern = start(vault);
    Sandbox sandbox = postern.sandbox();

    provoke(sandbox);
    assertThat(seen(sandbox.get(api, "/unfit"))).isEqualTo("503 secret_unavailable");
    vault.store("api", SECOND.raw());
    eventually()
        .until(
            () -> {
              seen(sandbox.get(api, "/bearer"));
              return api.lastRequest().header("Authorization").contains(SECOND.raw());
            });
    provoke(sandbox);
    vault.whileSealed(() -> provoke(sandbox));

    String everything = responses + postern.everythingWritten();
    assertThat(everything)
        .as("signs that each output was read")
        .contains("Bearer ****", "DEBUG", "\"scrubbed\"", "# TYPE postern_", "BEGIN CERTIFICATE");
    for (Canary secret : List.of(FIRST, SECOND, UNFIT)) {
      assertThat(everything).doesNotContain(secret.traces());
    }
    assertThat(vault.answers("update", "auth/approle/login"))
        .isNotEmpty()
        .flatMap(
            login ->
                List.of(
                    login.at("/request/data/secret_id"), login.at("/response/auth/client_token")))
        .allSatisfy(value -> assertThat(everything).doesNotContain(value.asText()));
  }

  /** The host knows every key, as an issuer that is also the API does, and echoes them all. */
  @Test
  void noMintedOrSignedSecretAndNothingItCameFromIsInAnyOutput() {
    RsaKey key = new RsaKey();
    GitHubMock gitHub = new GitHubMock(lab, "ghe.test", key);
    TokenIssuer issuer = new TokenIssuer();
    TokenIssuer rotating = new TokenIssuer();
    rotating.refreshToken = TokenIssuer.random();
    Map<String, Canary> stored = new TreeMap<>();
    Stream.of("client", "robot", "bot", "command", "api", "app", "id", "aws", "session")
        .forEach(name -> stored.put(name, new Canary()));
    Supplier<List<String>> minted =
        () ->
            Stream.of(
                    issuer.tokens.keySet(),
                    rotating.tokens.keySet(),
                    List.of(rotating.refreshToken),
                    formFields(rotating, "refresh_token"),
                    signatures(formFields(issuer, "assertion")),
                    gitHub.tokens.keySet(),
                    signatures(gitHub.jwts))
                .flatMap(Collection::stream)
                .toList();
    api.on("/token", issuer);
    api.on("/rotate", rotating);
    api.on(
        "/",
        (request, origin) -> {
          if (request.target().equals("/v2/")) {
            origin.respond(401, "WWW-Authenticate: Bearer realm=" + api.url("/token")).end();
          } else {
            echo(request, origin);
          }
        });
    api.on(
        "/dump",
        (request, origin) -> {
          origin.respond(200).write(key.pkcs1()).write(key.serviceAccount("https://a.example"));
          stored.values().forEach(secret -> origin.write(secret.forms() + "\n"));
          origin.write(minted.get().toString()).end();
        });
    Postern postern = startMinting(key, gitHub, stored, rotating.refreshToken);

    for (String kind : KINDS) {
      String target = kind.replace("*", "postern-placeholder");
      assertThat(seen(postern.sandbox().get(api, target))).as(kind).isEqualTo("302");
      assertThat(seen(postern.sandbox().get(api, target + "?/coding"))).startsWith("502");
    }
    assertThat(seen(postern.sandbox().get(api, "/dump"))).isEqualTo("200");

    String everything = responses + postern.everythingWritten();
    assertThat(everything).contains("Bearer ****", "/bot****", "Credential=****", "PRIVATE KEY");
    assertThat(minted.get())
        .hasSize(10)
        .allSatisfy(one -> assertThat(everything).doesNotContain(one));
    assertThat(everything).doesNotContain(key.privateLines());
    stored.forEach((name, one) -> assertThat(everything).as(name).doesNotContain(one.traces()));
  }

  private Postern startMinting(
      RsaKey key, GitHubMock gitHub, Map<String, Canary> stored, String refreshToken) {
    Function<Map<String, String>, String> object =
        names -> {
          ObjectNode json = JsonNodeFactory.instance.objectNode();
          names.forEach((field, name) -> json.put(field, stored.get(name).raw()));
          return json.toString();
        };
    StringBuilder rules = new StringBuilder();
    for (int i = 0; i < KINDS.size(); i++) {
      rules.append(
          "  - {%s, paths: ['%s'], credential: c%d}\n".formatted(api.rule(), KINDS.get(i), i));
    }
    return lab.postern(
            """
            allow:
            %1$s  - {%2$s, paths: [/dump]}
            credentials:
              c0: {oauth2: {tokenUrl: '%3$s/token', %4$s, clientId: a, clientSecret: {fromEnv: CLIENT}}}
              c1: {oauth2: {tokenUrl: '%3$s/rotate', %4$s, clientId: a, refreshToken: {fromEnv: REFRESH}}}
              c2: {oauth2: {serviceAccount: {fromEnv: GOOGLE}, %4$s, scopes: [a]}}
              c3: {githubApp: {%5$s, privateKey: {fromEnv: APP}}}
              c4: {registry: {user: robot, password: {fromEnv: ROBOT}, repositories: [app]}}
              c5: {fromEnv: AWS, inject: {sigv4: {services: [s3], regions: [eu-west-1]}}}
              c6: {fromEnv: PAIR, inject: {headers: {X-Api: "{api_key}", X-App: "{app_key}"}}}
              c7: {fromEnv: BOT, inject: {path: "/bot{secret}"}}
              c8: {command: token}
            """,
            rules, api.rule(), api.url(""), "private: [127.0.0.0/8]", gitHub.app())
        .config("commands", "{token: [printenv, PRINTED]}")
        .env("CLIENT", stored.get("client").raw())
        .env("REFRESH", refreshToken)
        .env("GOOGLE", key.serviceAccount(api.url("/token")))
        .env("APP", key.pkcs1())
        .env("ROBOT", stored.get("robot").raw())
        .env(
            "AWS",
            object.apply(
                Map.of("access_key", "id", "secret_key", "aws", "security_token", "session")))
        .env("PAIR", object.apply(Map.of("api_key", "api", "app_key", "app")))
        .env("BOT", stored.get("bot").raw())
        .env("PRINTED", stored.get("command").raw())
        .env("POSTERN_LOG", "debug")
        .start();
  }

  private static List<String> formFields(TokenIssuer issuer, String name) {
    return issuer.asked.stream().map(one -> one.form().get(name)).filter(Objects::nonNull).toList();
  }

  /** A JWT's claims are no secret. */
  private static List<String> signatures(List<String> jwts) {
    return jwts.stream().map(jwt -> jwt.substring(jwt.lastIndexOf('.'))).toList();
  }

  private Postern start(Vault vault) {
    return lab.postern(
            """
            allow:
              - {%1$s, paths: [/bearer/**], credential: bearer}
              - {%1$s, paths: [/header/**], credential: header}
              - {%1$s, paths: [/basic/**], credential: basic}
              - {%1$s, paths: [/query/**], credential: query}
              - {%1$s, paths: [/unfit], credential: unfit}
              - {%2$s, credential: query}
              - {%3$s, credential: query}
            credentials:
              bearer: {vault: &api {path: secret/agents/api, field: token}, ttl: 300ms}
              header: {vault: *api, inject: {header: x-api-key}}
              basic: {vault: *api, inject: {basic: %4$s}}
              query: {vault: *api, inject: {query: key}}
              unfit: {vault: {path: secret/agents/unfit, field: token}}
            """,
            api.rule(), dead.rule(), garbled.rule(), Canary.USER)
        .config(
            "vault",
            "{address: '%s', auth: %s}"
                .formatted(vault.address(), vault.appRole("approle", "postern", "1h", "1h")))
        .env("POSTERN_LOG", "debug")
        .start();
  }

  private void provoke(Sandbox sandbox) {
    for (Protocol protocol : Protocol.values()) {
      Tunnel tunnel = sandbox.tunnel(api, protocol);
      for (String place : PLACES) {
        assertThat(seen(tunnel.get(place))).isEqualTo("302");
      }
    }
    for (String place : PLACES) {
      assertThat(seen(sandbox.get(api, place + "/coding"))).isEqualTo("502 upstream_protocol");
      assertThat(seen(sandbox.get(api, place + "/abort"))).startsWith("502");
    }
    assertThat(seen(sandbox.get(dead, "/"))).isEqualTo("502 upstream_connect");
    assertThat(seen(sandbox.get(garbled, "/"))).isEqualTo("502 upstream_protocol");
  }

  private String seen(Reply reply) {
    responses.append(reply.head().headers().entries()).append(reply.body());
    responses.append(reply.trailers().entries());
    return reply.outcome();
  }

  private static void echo(Head request, Exchange origin) {
    String text = describe(request);
    if (request.target().contains("/abort")) {
      origin.abort();
    } else if (request.target().contains("/coding")) {
      origin.respond(200, "Content-Encoding: " + text).write(text).end();
    } else {
      origin.respond(302, "Location: " + text, "Content-Type: " + text);
      origin.write(text).write(TextNode.valueOf(text).toString()).end("Echo: " + text);
    }
  }

  private static String describe(Head request) {
    return request.target() + " " + request.headers().entries();
  }
}

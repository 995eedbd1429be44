package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import dev.postern.kit.TokenIssuer;
import java.net.URLDecoder;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The token exchange with a stand-in registry. {@link RegistryClientsTest} has a real one. */
class RegistryTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String PASSWORD = TokenIssuer.random();
  static final Origin registry = lab.origin("registry.test", HTTP_2);
  static final Origin realm = lab.origin("auth.test", HTTP_1);
  static Postern postern;

  @BeforeAll
  static void start() {
    challenges(
        registry,
        "Bearer realm=\"%s\",service=\"reg\",scope=\"all\"".formatted(realm.url("/token")));
    realm.on(
        "/token",
        (request, exchange) ->
            TokenIssuer.json(exchange, 200, "{'token': '" + TokenIssuer.random() + "'}"));
    postern = lab.postern(policy(registry, "pull, push")).start();
  }

  static void challenges(Origin origin, String challenge) {
    origin.on(
        "/v2/",
        (request, exchange) ->
            exchange
                .respond(
                    request.header("Authorization") == null ? 401 : 200,
                    "WWW-Authenticate: " + challenge)
                .end());
  }

  static String policy(Site site, String actions) {
    return """
        allow: {%s, credential: images}
        credentials:
          images:
            registry: {user: robot, password: {file: '%s'}, repositories: [acme/**, base], actions: [%s]}
        """
        .formatted(site.rule(), lab.file("robot", PASSWORD), actions);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "GET | /v2/ | ''",
        "GET | /v2/acme/a/b/manifests/v1.0 | &scope=repository:acme/a/b:pull",
        "HEAD | /v2/base/blobs/sha256:ab | &scope=repository:base:pull",
        "PUT | /v2/acme/app/blobs/uploads/1?digest=x | &scope=repository:acme/app:pull,push",
        "PUT | /v2/acme/one/blobs/upload/1?digest=x | &scope=repository:acme/one:pull,push",
        "POST | /v2/acme/x/blobs/uploads/?mount=d&from=base | &scope=repository:acme/x:pull,push&scope=repository:base:pull"
      })
  void aTokenIsAskedForTheRequestsRepositoryAndActionAlone(
      String method, String target, String scopes) {
    Reply reply =
        postern.sandbox().request(method, registry, target, "Authorization: Bearer theirs");

    assertThat(reply.outcome()).isEqualTo("200");
    assertThat(URLDecoder.decode(realm.lastRequest().target(), UTF_8))
        .isEqualTo("/token?service=reg" + scopes);
    assertThat(realm.lastRequest().header("Authorization"))
        .isEqualTo(Sandbox.basic("robot", PASSWORD));
    assertThat(registry.lastRequest().header("Authorization")).matches("Bearer \\p{XDigit}{32}");
  }

  @ParameterizedTest
  @CsvSource({
    "GET, /v2/other/manifests/1, X: 1",
    "GET, /v2/base/sub/manifests/1, X: 1",
    "GET, /v2/acme/../other/manifests/1, X: 1",
    "GET, /v2/acme/a/manifests/..%2F..%2F..%2Fother%2Fmanifests%2F1, X: 1",
    "GET, /v2/_catalog, X: 1",
    "GET, /token?scope=repository:other:push, X: 1",
    "DELETE, /v2/acme/app/manifests/1, X: 1",
    "POST, /v2/acme/app/manifests/1, X-HTTP-Method-Override: DELETE",
    "POST, /v2/acme/app/blobs/uploads/?mount=d&from=other, X: 1",
    "POST, /v2/acme/app/blobs/uploads/?mount=d&from=base&from=other, X: 1",
    "POST, /v2/acme/app/blobs/uploads/?mount=d, X: 1"
  })
  void anythingElseIsDeniedBeforeAnyCall(String method, String target, String header) {
    int before = registry.requests().size() + realm.requests().size();

    Reply reply = postern.sandbox().request(method, registry, target, header);

    assertThat(reply.outcome()).isEqualTo("403 operation_not_allowed");
    assertThat(registry.requests().size() + realm.requests().size()).isEqualTo(before);
  }

  @Test
  void aRegistryThatWantsBasicGetsItWithinTheSameLimits() {
    Origin plain = lab.origin("basic.test", HTTP_1);
    challenges(plain, "Basic realm=\"Bearer of images\"");
    Sandbox sandbox = lab.postern(policy(plain, "pull")).start().sandbox();

    assertThat(sandbox.get(plain, "/v2/base/tags/list").status()).isEqualTo(200);
    assertThat(plain.lastRequest().header("Authorization"))
        .isEqualTo(Sandbox.basic("robot", PASSWORD));
    assertThat(sandbox.request("PUT", plain, "/v2/base/manifests/1").status()).isEqualTo(403);

    List<String> outcomes =
        IntStream.range(0, 48)
            .mapToObj(n -> sandbox.get(plain, "/v2/acme/" + n + "/tags/list").outcome())
            .toList();
    assertThat(outcomes).endsWith("200", "429 rate_limited");
    assertThat(sandbox.get(plain, "/v2/base/tags/list").status()).isEqualTo(200);
  }

  @Test
  void thePasswordNeverGoesToARealmInTheClear() {
    Origin careless = lab.origin("careless.test", HTTP_1);
    Origin clear = lab.plainOrigin("clear.test");
    challenges(careless, "Bearer realm=\"%s\"".formatted(clear.url("/token")));
    Postern own = lab.postern(policy(careless, "pull")).start();

    assertThat(own.sandbox().get(careless, "/v2/").outcome()).isEqualTo("503 secret_unavailable");
    assertThat(own.running().stderr()).contains("names no https URL");
    assertThat(clear.connections()).isEmpty();
  }

  @Test
  void aWrongPasswordIsNotTriedForEachRepository() {
    Origin strict = lab.origin("strict.test", HTTP_1);
    challenges(strict, "Bearer realm=\"%s\"".formatted(strict.url("/token")));
    strict.on("/token", (request, exchange) -> exchange.respond(401).end());
    Postern own = lab.postern(policy(strict, "pull")).start();

    for (int n = 0; n < 5; n++) {
      assertThat(own.sandbox().get(strict, "/v2/acme/" + n + "/tags/list").status()).isEqualTo(503);
    }

    assertThat(strict.requests()).noneMatch(request -> request.target().contains("scope"));
    assertThat(own.running().stderr()).containsOnlyOnce("No secret from the registry");
  }
}

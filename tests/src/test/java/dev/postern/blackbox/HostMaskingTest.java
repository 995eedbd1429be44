package dev.postern.blackbox;

import static dev.postern.kit.Canary.mask;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.RawOrigin;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Site;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A host gives a secret back: later, on another rule, to another client, encoded or in part. */
class HostMaskingTest {
  @RegisterExtension static final Lab lab = new Lab();

  static final String TOKEN = "tok_4fJ8qLw2Zr7NcV1xBd9HsKe3YuAm6PgT0oWi";
  static final String UNUSED = "Vb7Tn2Xq9LmK4cRz8WpH3dYf6JsG1aEu";
  static final String BARE = "Hq3Zt8Mw1KcV6nXb9RpL2fYd7GsJ4aTe";

  static final Origin api = lab.origin("api.test", HTTP_2);
  static final Origin database = lab.origin("database.test", HTTP_1);
  static final Origin unmasked = lab.origin("unmasked.test", HTTP_1);
  static final Origin other = lab.origin("other.test", HTTP_1);
  static final RawOrigin closing =
      lab.rawOrigin(
          "closing.test",
          wire -> {
            wire.head();
            wire.send("HTTP/1.1 200 OK\n\nkey=" + TOKEN.substring(0, 30)).close();
          });

  static final Postern postern =
      lab.postern(
              """
              allow:
                - {%1$s, paths: [/public/**]}
                - {%1$s, paths: [/unused/**], credential: unused}
                - {%1$s, paths: [/scheme/**], credential: scheme}
                - {%1$s, credential: key}
                - {%2$s, credential: short}
                - {%3$s, credential: unmasked}
                - {%4$s}
                - {%5$s, credential: key}
              credentials:
                key: {fromEnv: KEY}
                unused: {fromEnv: UNUSED}
                scheme: {fromEnv: SCHEME, inject: {header: Authorization}}
                short: {fromEnv: SHORT}
                unmasked: {fromEnv: SHORT_TOO, mask: false}
              """,
              api.rule(), database.rule(), unmasked.rule(), other.rule(), closing.rule())
          .env("KEY", TOKEN)
          .env("UNUSED", UNUSED)
          .env("SCHEME", "Bearer " + BARE)
          .env("SHORT", "postgres")
          .env("SHORT_TOO", "postgres")
          .start();
  static final Sandbox sandbox = postern.sandbox();

  @Test
  void storedHeaderIsMaskedOnEveryRuleOfItsHost() {
    sandbox.get(api, "/store");
    String stored = api.lastRequest().header("Authorization");

    for (String rule : List.of("/public/", "/scheme/")) {
      assertThat(served(api, rule, stored).body()).isEqualTo("Bearer " + mask(TOKEN));
    }
  }

  @Test
  void secretThatThisRunHasNotSentIsMasked() {
    assertThat(served(api, "/public/", "<" + UNUSED + ">").body())
        .isEqualTo("<" + mask(UNUSED) + ">");
  }

  @Test
  void everydayEncodingsAreMasked() {
    byte[] bytes = TOKEN.getBytes(UTF_8);
    for (String form :
        List.of(
            Base64.getEncoder().withoutPadding().encodeToString(bytes),
            HexFormat.of().formatHex(bytes),
            HexFormat.ofDelimiter(" ").withUpperCase().formatHex(bytes),
            TOKEN.chars().mapToObj("&#%d;"::formatted).collect(joining()),
            TOKEN.replace("_", "&#x5F;"),
            new String(TOKEN.getBytes(UTF_16LE), UTF_8))) {
      assertThat(served(api, "/", "<" + form + ">").body())
          .isEqualTo("<" + form.replaceAll("[^\\x00]", "*") + ">");
    }
  }

  @Test
  void fileInBase64GivesUpNoPartOfTheSecretAtAnyAlignment() {
    for (String before : List.of("", "a", "ab")) {
      byte[] file = (before + "Authorization: Bearer " + TOKEN + "\n").getBytes(UTF_8);

      String body = served(api, "/", Base64.getEncoder().encodeToString(file)).body();

      assertThat(new String(Base64.getDecoder().decode(body.replace('*', 'A')), UTF_8))
          .contains("Authorization: Bearer")
          .doesNotContain("tok_", "4fJ8", "Bd9H", "0oWi");
    }
  }

  @Test
  void longPieceIsMasked() {
    for (String piece :
        List.of(TOKEN.substring(0, 38), TOKEN.substring(3), TOKEN.substring(11, 29))) {
      assertThat(served(api, "/", "\"" + piece + "\"").body()).isEqualTo("\"" + mask(piece) + "\"");
    }
  }

  @Test
  void bodyThatACloseEndsInMidSecretGivesUpNoneOfIt() {
    assertThat(sandbox.get(closing, "/").body()).isEqualTo("key=" + "*".repeat(30));
  }

  @Test
  void secretStoredWithItsSchemeIsMaskedBare() {
    assertThat(served(api, "/scheme/", "token " + BARE).body()).isEqualTo("token " + mask(BARE));
  }

  @Test
  void shortSecretRefusesTheResponseAndNeverAltersIt() {
    Reply reply = served(database, "/", "image: postgres:16\n");

    assertThat(reply.outcome()).isEqualTo("502 secret_in_response");
    assertThat(reply.body()).contains("mask: false").doesNotContain("postgres");
    assertThat(served(database, "/", "image: redis:7\n").body()).isEqualTo("image: redis:7\n");
  }

  @Test
  void shortSecretBreaksOffAStream() {
    var held = database.holds("/stream");
    Exchange client = sandbox.tunnel(database, HTTP_1).send("GET", "/stream");
    held.join().respond(200).write("one\n");
    client.head();
    assertThat(client.readThrough("\n")).isEqualTo("one\n");

    held.join().write("image: postgres:16\n").end();

    assertThatThrownBy(client::read).isInstanceOf(Exchange.CutShort.class);
    assertThat(postern.audit().request("/stream").path("reason").asText())
        .isEqualTo("secret_in_response");
  }

  @Test
  void otherHostsTextIsLeftAlone() {
    served(database, "/", "so that the short secret is known");

    for (Origin origin : List.of(api, unmasked, other)) {
      assertThat(served(origin, "/", "image: postgres:16").body()).isEqualTo("image: postgres:16");
    }
    assertThat(unmasked.lastRequest().header("Authorization")).isEqualTo("Bearer postgres");
  }

  @Test
  void secretIsMaskedForAnotherClientAndAfterItsCredentialIsGone() throws IOException {
    Path policies = lab.folder();
    Files.writeString(
        policies.resolve("reader.yaml"), Setup.policyFile("reader", "allow: {" + api.rule() + "}"));
    Path owner =
        Files.writeString(
            policies.resolve("owner.yaml"),
            Setup.policyFile(
                "owner",
                "allow: {%s, credential: key}\ncredentials: {key: {fromEnv: KEY}}\n"
                    .formatted(api.rule())));
    Postern shared =
        lab.postern("")
            .config("policy", "'" + policies + "'")
            .config(
                "clients",
                "[{name: a, policy: owner, cidr: 127.0.0.2/32},"
                    + " {name: b, policy: reader, cidr: 127.0.0.3/32}]")
            .env("KEY", TOKEN)
            .start();
    Sandbox reader = shared.sandbox().from("127.0.0.3");
    var held = api.holds("/log");
    Exchange log = reader.tunnel(api, HTTP_1).send("GET", "/log");
    held.join().respond(200);
    log.head();

    shared.sandbox().from("127.0.0.2").get(api, "/store");
    held.join().write(TOKEN + "\n");
    assertThat(log.readThrough("\n")).isEqualTo(mask(TOKEN) + "\n");

    Path next = lab.file("next", Setup.policyFile("owner", "allow: {" + api.rule() + "}\n"));
    shared.afterPolicyChange(() -> Files.move(next, owner, ATOMIC_MOVE));
    assertThat(served(reader, api, "/", TOKEN).body()).isEqualTo(mask(TOKEN));
  }

  @Test
  void uncheckedStreamEndsWhenItsHostIsGivenACredential() {
    Postern growing = lab.postern("allow: {%s}", other.rule()).env("KEY", TOKEN).start();
    var held = other.holds("/log");
    Exchange log = growing.sandbox().tunnel(other, HTTP_1).send("GET", "/log");
    held.join().respond(200);
    log.head();

    growing.reload(
        """
        allow: [{%1$s, paths: /store, credential: key}, {%1$s}]
        credentials: {key: {fromEnv: KEY}}
        """,
        other.rule());

    assertThatThrownBy(log::read).isInstanceOf(Exchange.CutShort.class);
  }

  @Test
  void credentialThatAHostGainsWhileARequestWaitsIsMasked() {
    String pushes = "{%1$s, git: {push: refs/heads/**}}";
    Postern growing = lab.postern("allow: " + pushes, other.rule()).env("KEY", TOKEN).start();
    String path = "/app.git/git-receive-pack";
    var held = other.holds(path);
    // A push waits for its commands after it is decided, which the 100 shows.
    Exchange push =
        growing.sandbox().tunnel(other, HTTP_1).begin("POST", path, "Expect: 100-continue");
    assertThat(push.head().status()).isEqualTo(100);

    growing.reload(
        "allow: [{%1$s, paths: /store, credential: key}, "
            + pushes
            + "]\ncredentials: {key: {fromEnv: KEY}}",
        other.rule());
    push.write("0000").end();
    held.join().respond(200).write(TOKEN).end();

    assertThat(push.reply().body()).isEqualTo("*".repeat(TOKEN.length()));
  }

  @Test
  void hostIsNotReadWhileAnOutageHidesWhatAnEarlierRunSent() {
    Site vault = lab.deadSite("vault.test");
    Setup setup =
        lab.postern(
                """
                allow: [{%1$s, paths: /store, credential: key}, {%1$s}, {%2$s}]
                credentials: {key: {vault: {path: secret/key, field: token}}}
                """,
                api.rule(), other.rule())
            .env("VAULT_ADDR", "http://127.0.0.1:" + vault.port())
            .env("VAULT_TOKEN", "any");
    Postern first = setup.start();
    assertThat(first.sandbox().get(api, "/stored").outcome()).isEqualTo("200");
    first.stop();

    Postern cold = setup.start();

    assertThat(cold.sandbox().get(api, "/stored").outcome()).isEqualTo("503 secret_unavailable");
    assertThat(cold.sandbox().get(other, "/").outcome()).isEqualTo("200");
  }

  private static Reply served(Origin origin, String prefix, String body) {
    return served(sandbox, origin, prefix, body);
  }

  private static Reply served(Sandbox client, Origin origin, String prefix, String body) {
    String path = prefix + UUID.randomUUID();
    origin.on(
        path,
        (request, exchange) ->
            exchange.respond(200, "Content-Length: " + body.length()).write(body).end());
    return client.get(origin, path);
  }
}

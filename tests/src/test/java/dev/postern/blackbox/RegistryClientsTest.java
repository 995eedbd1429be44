package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.Exchange;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import dev.postern.kit.TestCa;
import dev.postern.kit.TokenIssuer;
import dev.postern.testkit.ReservedPorts;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.Signature;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** skopeo against Docker's registry, which takes only tokens that its realm has signed. */
class RegistryClientsTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String PASSWORD = TokenIssuer.random();

  final TestCa.Identity signer = lab.ca().issue("auth.test");
  final Origin realm = lab.origin("auth.test", HTTP_1);

  @Test
  void skopeoPullsWithNoLoginAndPushesOnlyWhereThePolicySays() throws Exception {
    realm.on("/token", this::issue);
    Site registry = startRegistry();
    String images = "docker://" + registry.authority();
    Path image = image();
    Postern postern = lab.postern(policy(registry, "pull, push")).start();
    skopeo(postern, "dir:" + image, images + "/acme/app:1").output();
    postern.reload(policy(registry, "pull"));
    Path pulled = lab.folder();

    skopeo(postern, images + "/acme/app:1", "dir:" + pulled).output();
    Running push = skopeo(postern, "dir:" + image, images + "/acme/app:2").run();
    Running other = skopeo(postern, images + "/other/app:1", "dir:" + lab.folder()).run();

    assertThat(pulled.resolve("manifest.json"))
        .hasSameBinaryContentAs(image.resolve("manifest.json"));
    assertThat(push.exitStatus()).isNotZero();
    assertThat(push.stderr()).contains("may only pull");
    assertThat(other.stderr()).contains("may only pull acme/**");
    assertThat(postern.sandbox().get(registry, "/v2/acme/app/tags/list").body())
        .contains("\"tags\":[\"1\"]");
  }

  static String policy(Site registry, String actions) {
    return """
        allow: {%s, credential: images}
        credentials:
          images:
            registry: {user: robot, password: {file: '%s'}, repositories: [acme/**], actions: [%s]}
        """
        .formatted(registry.rule(), lab.file("robot", PASSWORD), actions);
  }

  Command skopeo(Postern postern, String from, String to) {
    return lab.command("skopeo", "--insecure-policy", "copy", "--preserve-digests", from, to)
        .env("CONTAINERS_REGISTRIES_CONF", lab.file("registries.conf", ""))
        .env("HTTPS_PROXY", "http://127.0.0.1:" + postern.port())
        .env("HTTP_PROXY", "http://127.0.0.1:" + postern.port())
        .env("SSL_CERT_FILE", postern.sandbox().caFile());
  }

  Site startRegistry() {
    int port = ReservedPorts.next();
    TestCa.Identity identity = lab.ca().issue("registry.test");
    String config =
        """
        version: 0.1
        storage: {filesystem: {rootdirectory: '%s'}}
        http: {addr: '127.0.0.1:%d', tls: {certificate: '%s', key: '%s'}}
        auth: {token: {realm: '%s', service: registry, issuer: auth, rootcertbundle: '%s'}}
        """
            .formatted(
                lab.folder(),
                port,
                lab.file("tls.crt", identity.certificatePem()),
                lab.file("tls.key", identity.keyPem()),
                realm.url("/token"),
                lab.ca().certificateFile());
    lab.command("docker-registry", "serve", lab.file("config.yml", config))
        .start()
        .awaitOutput("listening on");
    return lab.site("registry.test", port);
  }

  /** The account may do anything, so only Postern's choice of scope narrows a token. */
  void issue(Head request, Exchange exchange) throws GeneralSecurityException {
    if (!Sandbox.basic("robot", PASSWORD).equals(request.header("Authorization"))) {
      exchange.respond(401).end();
      return;
    }
    String access =
        new QueryStringDecoder(request.target())
            .parameters().getOrDefault("scope", List.of()).stream()
                .map(scope -> scope.split(":", -1))
                .map(
                    scope ->
                        "{'type': '%s', 'name': '%s', 'actions': ['%s']}"
                            .formatted(scope[0], scope[1], scope[2].replace(",", "', '")))
                .collect(Collectors.joining(", "));
    String chain = Base64.getEncoder().encodeToString(signer.certificate().getEncoded());
    String signed =
        part("{'alg': 'ES256', 'x5c': ['" + chain + "']}")
            + "."
            + part(
                "{'iss': 'auth', 'aud': 'registry', 'exp': %d, 'access': [%s]}"
                    .formatted(Instant.now().getEpochSecond() + 300, access));
    Signature signature = Signature.getInstance("SHA256withECDSAinP1363Format");
    signature.initSign(signer.key());
    signature.update(signed.getBytes(UTF_8));
    String token =
        signed + "." + Base64.getUrlEncoder().withoutPadding().encodeToString(signature.sign());
    TokenIssuer.json(exchange, 200, "{'token': '" + token + "', 'expires_in': 300}");
  }

  static String part(String singleQuoted) {
    return Base64.getUrlEncoder()
        .withoutPadding()
        .encodeToString(singleQuoted.replace('\'', '"').getBytes(UTF_8));
  }

  Path image() throws Exception {
    Path folder = lab.folder();
    Files.writeString(folder.resolve("version"), "Directory Transport Version: 1.1\n");
    Files.writeString(
        folder.resolve("manifest.json"),
        """
        {"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json",
         "config": %s, "layers": [%s]}
        """
            .formatted(
                blob(
                    folder,
                    "config.v1+json",
                    "{\"os\": \"linux\", \"rootfs\": {\"type\": \"layers\"}}"),
                blob(folder, "layer.v1.tar", "a layer ".repeat(200_000))));
    return folder;
  }

  static String blob(Path folder, String type, String content) throws Exception {
    byte[] bytes = content.getBytes(UTF_8);
    String digest = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
    Files.write(folder.resolve(digest), bytes);
    return "{\"mediaType\": \"application/vnd.oci.image.%s\", \"digest\": \"sha256:%s\", \"size\": %d}"
        .formatted(type, digest, bytes.length);
  }
}

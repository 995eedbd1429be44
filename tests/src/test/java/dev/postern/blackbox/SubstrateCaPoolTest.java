package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Signing from Agent Substrate's CA pool. */
class SubstrateCaPoolTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);

  private record Ca(String id, String key, Path certificate) {
    static Ca make(String id, Object... keyOptions) throws IOException {
      Path folder = lab.folder();
      lab.command("openssl", "req", "-x509", "-nodes", "-subj", "/CN=" + id, "-newkey")
          .with(keyOptions)
          .with("-addext", "keyUsage=critical,digitalSignature,keyCertSign")
          .with("-keyout", folder.resolve("key"), "-out", folder.resolve("crt"))
          .output();
      return new Ca(id, base64(folder.resolve("key")), folder.resolve("crt"));
    }

    static Ca p256(String id) throws IOException {
      return make(id, "ec", "-pkeyopt", "ec_paramgen_curve:P-256");
    }

    String json() throws IOException {
      return "{\"ID\":\"%s\",\"SigningKeyPKCS8\":\"%s\",\"RootCertificateDER\":\"%s\"}"
          .formatted(id, key, base64(certificate));
    }

    private static String base64(Path pem) throws IOException {
      return Files.readString(pem).replaceAll("-----[A-Z ]+-----|\\s", "");
    }
  }

  @Test
  void theActiveCaSignsThroughARotationFromP256ToEd25519() throws IOException {
    Ca old = Ca.p256("old");
    Ca next = Ca.make("next", "ed25519");
    Path file = lab.file("pool", pool("", old.json(), next.json()));
    Postern postern = setup(file).start();
    assertThat(trusts(postern, old)).isTrue();
    assertThat(trusts(postern, next)).isFalse();
    assertThat(postern.file("state/ca.crt"))
        .hasContent(Files.readString(old.certificate()) + Files.readString(next.certificate()));

    Files.writeString(file, pool("missing", next.json(), old.json()));
    postern.running().awaitOutput("keeping the last good");
    assertThat(trusts(postern, old)).isTrue();

    Files.writeString(file, pool("next", old.json(), next.json()));
    eventually().until(() -> trusts(postern, next));
    assertThat(trusts(postern, old)).isFalse();
    assertThat(postern.file("state/ca.key")).doesNotExist();
    assertThat(postern.everythingWritten()).doesNotContain(old.key(), next.key());
  }

  @Test
  void unusablePoolIsRefusedWithoutQuotingItsKey() throws IOException {
    Ca ca = Ca.p256("1");
    Ca mixed = new Ca("1", ca.key(), Ca.p256("2").certificate());
    Map.of(
            "does not match",
            pool("1", mixed.json()),
            "must be JSON",
            "{\"CAs\":[{\"SigningKeyPKCS8\":" + ca.key())
        .forEach(
            (why, content) -> {
              Running refused = setup(lab.file("pool", content)).command("ca", "init").run();
              assertThat(refused.exitStatus()).isEqualTo(1);
              assertThat(refused.stderr()).contains(why).doesNotContain(ca.key().substring(0, 16));
            });
  }

  private static Setup setup(Path pool) {
    return lab.postern("allow: [{%s}]", api.rule()).config("ca", "{pool: '" + pool + "'}");
  }

  private static String pool(String active, String... cas) {
    return "{\"CAs\":[%s],\"ActiveForSigning\":\"%s\"}".formatted(String.join(",", cas), active);
  }

  private static boolean trusts(Postern postern, Ca ca) {
    return lab.command("curl", "-sf", "--proxy", "127.0.0.1:" + postern.port())
            .with("--cacert", ca.certificate(), api.url("/"))
            .run()
            .exitStatus()
        == 0;
  }
}

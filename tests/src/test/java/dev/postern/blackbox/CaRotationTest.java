package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Setup;
import dev.postern.kit.TestCa;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Replacing the CA under a running proxy. */
class CaRotationTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);

  @Test
  void eachStepKeepsWorkingWhatTrustedTheStepBefore() throws IOException {
    Setup setup = lab.postern("allow: [{%s}]", api.rule());
    Postern postern = setup.start();
    Path first = copyOfTrust(postern);
    assertThat(setup.command("ca", "rotate", "switch").run().stderr()).contains("ca rotate add");

    setup.command("ca", "rotate", "add").output();
    Path both = copyOfTrust(postern);
    assertThat(setup.command("ca", "show", "--pem").output()).isEqualTo(Files.readString(both));
    assertThat(List.of(first, both)).allMatch(trust -> works(postern, trust));

    setup.command("ca", "rotate", "switch").output();
    eventually().until(() -> works(postern, both) && !works(postern, first));
    assertThat(Files.readString(postern.file("state/bundle.crt")))
        .contains(Files.readString(first));
    assertThat(setup.command("ca", "rotate", "add").run().stderr()).contains("ca rotate drop");

    setup.command("ca", "rotate", "drop").output();
    assertThat(Files.readString(postern.file("state/bundle.crt")))
        .doesNotContain(Files.readString(first));
    assertThat(List.of(both, copyOfTrust(postern))).allMatch(trust -> works(postern, trust));
    postern.stop();
    assertThat(works(setup.start(), both)).isTrue();
  }

  @Test
  void ownCaIsReplacedWhileBothAreTrusted() throws IOException {
    TestCa old = new TestCa(lab.folder());
    TestCa next = new TestCa(lab.folder());
    Path ca = lab.file("ca.pem", pem(old));
    Path other = lab.file("other.crt", next.root().certificatePem());
    Setup setup =
        lab.postern("allow: [{%s}]", api.rule())
            .config("ca", "{cert: '%1$s', key: '%1$s', alsoTrust: ['%2$s']}".formatted(ca, other));
    Postern postern = setup.start();
    Path both = copyOfTrust(postern);
    assertThat(works(postern, old.certificateFile())).isTrue();
    assertThat(setup.command("ca", "rotate", "add").run().stderr()).contains("ca.alsoTrust");

    Files.writeString(ca, "half a file");
    postern.running().awaitOutput("keeping the last good");
    assertThat(works(postern, both)).isTrue();
    Files.writeString(ca, pem(next));

    eventually().until(() -> works(postern, both) && works(postern, next.certificateFile()));
  }

  @Test
  void deletingTheKeyUnderARunningProxyMakesNoNewCa() throws IOException {
    Postern postern = lab.postern("allow: [{%s}]", api.rule()).start();
    Path trust = copyOfTrust(postern);

    Files.delete(postern.file("state/ca.crt"));
    Files.delete(postern.file("state/ca.key"));

    postern.running().awaitOutput("keeping the last good");
    assertThat(works(postern, trust)).isTrue();
  }

  private static String pem(TestCa ca) {
    return ca.root().keyPem() + ca.root().certificatePem();
  }

  private static Path copyOfTrust(Postern postern) throws IOException {
    return lab.file("trust.crt", Files.readString(postern.file("state/ca.crt")));
  }

  private static boolean works(Postern postern, Path trust) {
    return lab.command(
                "curl",
                "-sf",
                "--proxy",
                "127.0.0.1:" + postern.port(),
                "--cacert",
                trust,
                api.url("/"))
            .run()
            .exitStatus()
        == 0;
  }
}

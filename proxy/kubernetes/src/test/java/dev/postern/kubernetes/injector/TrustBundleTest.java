package dev.postern.kubernetes.injector;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.engine.state.Pem;
import dev.postern.engine.tls.SystemRoots;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrustBundleTest {
  @Test
  void publicRootsAreThoseThatTheProxyTrusts(@TempDir Path folder) throws Exception {
    Path bundle = Files.writeString(folder.resolve("bundle.crt"), TrustBundle.of(List.of()).pem());

    assertThat(Pem.read(bundle, "the bundle").encodedCertificates())
        .containsExactlyInAnyOrderElementsOf(SystemRoots.encoded());
  }
}

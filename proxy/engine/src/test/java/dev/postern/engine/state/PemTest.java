package dev.postern.engine.state;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PemTest {
  @ParameterizedTest
  @CsvSource({"EC, PRIVATE KEY", "EC, ECDSA PRIVATE KEY", "Ed25519, ED25519 PRIVATE KEY"})
  void pkcs8KeyLoadsUnderItsLabel(String algorithm, String label, @TempDir Path folder)
      throws Exception {
    PrivateKey key = KeyPairGenerator.getInstance(algorithm).generateKeyPair().getPrivate();
    Path file = Files.writeString(folder.resolve("key"), Pem.encode(label, key.getEncoded()));

    assertThat(Pem.read(file, "the key").privateKey()).isEqualTo(key);
  }
}

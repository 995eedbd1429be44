package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Steps;
import dev.postern.kit.Vault;
import dev.postern.kit.Vault.AppRole;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Secret files as editors and Windows save them. */
class SecretFileTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String TOKEN = "tok-0123456789abcdef";
  static final String MARK = "\uFEFF";
  static final Map<String, byte[]> FILES =
      Map.of(
          "notepad", (MARK + TOKEN + "\r\n").getBytes(UTF_8),
          "powershell", (MARK + TOKEN + "\r\n").getBytes(UTF_16LE),
          "big-endian", (MARK + TOKEN).getBytes(UTF_16BE),
          "unmarked", TOKEN.getBytes(UTF_16LE),
          "ansi", (TOKEN + "\u00e9").getBytes(ISO_8859_1),
          "marked-twice", (MARK + MARK + TOKEN).getBytes(UTF_8),
          "pasted", (TOKEN + "\u00a0\n").getBytes(UTF_8));
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Postern postern = start();

  static Postern start() {
    StringBuilder rules = new StringBuilder("allow:\n");
    StringBuilder credentials = new StringBuilder("credentials:\n");
    FILES.forEach(
        (name, bytes) -> {
          Path file = Steps.unchecked(() -> Files.write(lab.folder().resolve(name), bytes));
          rules.append("  - {%s, paths: [/%2$s], credential: %2$s}\n".formatted(api.rule(), name));
          credentials.append("  %s: {file: '%s'}\n".formatted(name, file));
        });
    return lab.postern("%s%s", rules, credentials).start();
  }

  @ParameterizedTest
  @ValueSource(strings = {"notepad", "powershell", "big-endian"})
  void fileWithAByteOrderMarkIsReadAsTheCleanOne(String name) {
    assertThat(postern.sandbox().get(api, "/" + name).outcome()).isEqualTo("200");
    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer " + TOKEN);
  }

  @ParameterizedTest
  @CsvSource({
    "unmarked, UTF-16",
    "ansi, not UTF-8",
    "marked-twice, byte order mark",
    "pasted, space"
  })
  void doubtfulFileIsRefusedWithItsCause(String name, String cause) {
    assertThat(postern.sandbox().get(api, "/" + name).outcome())
        .isEqualTo("503 secret_unavailable");
    assertThat(postern.running().stderr())
        .containsPattern(name + ": .*" + cause)
        .doesNotContain(TOKEN);
  }

  @Test
  void roleIdAndSecretIdFromWindowsLogIn() throws IOException {
    Vault vault = lab.vault();
    vault.shippedPolicy("postern");
    vault.store("api", TOKEN);
    AppRole role = vault.mountAppRole("approle", "postern", "1h", "1h");
    Files.writeString(role.roleIdFile(), MARK + Files.readString(role.roleIdFile()));
    Files.writeString(role.secretIdFile(), MARK + Files.readString(role.secretIdFile()), UTF_16LE);

    Postern windows =
        lab.postern(
                """
                allow: [{%s, credential: key}]
                credentials: {key: {vault: {path: secret/agents/api, field: token}}}
                """,
                api.rule())
            .config("vault", "{address: '%s', auth: %s}".formatted(vault.address(), role.auth()))
            .start();

    assertThat(windows.sandbox().get(api, "/").outcome()).isEqualTo("200");
  }
}

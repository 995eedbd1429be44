package dev.postern.app.config;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.substrate.SubstrateSettings;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads {@code substrate}. The defaults are those of Substrate's own gateway. */
final class SubstrateSection {
  private static final int PORT = 443;

  private SubstrateSection() {}

  static @Nullable SubstrateSettings read(YamlMap top) {
    if (!top.has("substrate")) {
      return null;
    }
    YamlMap section = top.get("substrate").map("control", "caFile", "credentialBundle");
    return new SubstrateSettings(
        requireNonNullElse(
            section.get("control").parse(text -> Authority.parse(text, PORT)), usualControl()),
        requireNonNullElse(
            section.get("caFile").path(),
            Path.of("/run/servicedns.podcert.ate.dev/trust-bundle.pem")),
        requireNonNullElse(
            section.get("credentialBundle").path(),
            Path.of("/run/podidentity.podcert.ate.dev/credential-bundle.pem")));
  }

  private static Authority usualControl() {
    try {
      return new Authority(Host.parse("api.ate-system.svc"), PORT);
    } catch (Refused e) {
      throw new IllegalStateException("the default is a valid host", e);
    }
  }
}

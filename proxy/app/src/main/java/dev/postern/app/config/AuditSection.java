package dev.postern.app.config;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.engine.audit.AuditSettings;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads {@code audit}. */
final class AuditSection {
  private static final String STDOUT = "-";
  private static final long ROTATE_BYTES = 100L << 20;

  private AuditSection() {}

  static AuditSettings read(YamlValue section, @Nullable String flag, Path stateDir)
      throws Misconfigured {
    YamlMap audit =
        section.map("file", "rotateSize", "keep", "signingKey", "maxBytesPerSecondPerClient");
    Path configured = file(audit.get("file"), stateDir);
    return new AuditSettings(
        flag == null ? configured : file(flag),
        requireNonNullElse(audit.get("rotateSize").size(0, Long.MAX_VALUE), ROTATE_BYTES),
        requireNonNullElse(audit.get("keep").integer(0, 1_000_000), 0),
        audit.get("signingKey").path(),
        requireNonNullElse(
            audit.get("maxBytesPerSecondPerClient").size(1 << 10, 1L << 40),
            AuditSettings.CLIENT_BYTES_PER_SECOND));
  }

  private static @Nullable Path file(YamlValue value, Path stateDir) {
    if (STDOUT.equals(value.text())) {
      return null;
    }
    return requireNonNullElse(value.path(), stateDir.resolve("audit.jsonl"));
  }

  private static @Nullable Path file(String flag) throws Misconfigured {
    if (flag.isEmpty()) {
      throw new Misconfigured("--audit is empty (name a file, or - for stdout)");
    }
    return flag.equals(STDOUT) ? null : Path.of(flag).toAbsolutePath();
  }
}

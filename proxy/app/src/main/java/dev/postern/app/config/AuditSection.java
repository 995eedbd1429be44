package dev.postern.app.config;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.Authority;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.engine.audit.AuditSettings;
import dev.postern.export.OtlpSettings;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads {@code audit}. */
final class AuditSection {
  private static final String STDOUT = "-";
  private static final Pattern ENDPOINT = Pattern.compile("(https?)://([^/?#@]+)(/[^?#]*)?");
  private static final long ROTATE_BYTES = 100L << 20;

  private static final List<String> KEYS =
      List.of(
          "file",
          "folder",
          "stdout",
          "otlp",
          "rotateSize",
          "keep",
          "keepFor",
          "signingKey",
          "maxBytesPerSecondPerClient");

  private AuditSection() {}

  static AuditSettings read(YamlValue section, @Nullable String flag, Path stateDir)
      throws Misconfigured {
    YamlMap audit = section.map(KEYS);
    Path configured = file(audit.get("file"), stateDir);
    return new AuditSettings(
        flag == null ? configured : file(flag),
        requireNonNullElse(audit.get("rotateSize").size(0, Long.MAX_VALUE), ROTATE_BYTES),
        requireNonNullElse(audit.get("keep").integer(0, 1_000_000), 0),
        requireNonNullElse(audit.get("keepFor").duration(), Duration.ZERO),
        audit.get("signingKey").path(),
        requireNonNullElse(
            audit.get("maxBytesPerSecondPerClient").size(1 << 10, 1L << 40),
            AuditSettings.CLIENT_BYTES_PER_SECOND));
  }

  /** The flag outranks {@code folder}, as it does {@code file}. */
  static AuditCopies copies(YamlValue section, @Nullable String flag) {
    Map<String, YamlValue> given = section.isMap() ? section.entries() : Map.of();
    if (Stream.of("folder", "stdout", "otlp").noneMatch(given::containsKey)) {
      return new AuditCopies(null, false, null);
    }
    YamlMap audit = section.map(KEYS);
    if (audit.has("folder") && audit.has("file")) {
      audit.get("folder").problem("the log has two places (give \"file\" or \"folder\")");
    }
    String file = flag != null ? flag : requireNonNullElse(audit.get("file").text(), "");
    boolean isStream = file.equals(STDOUT) || file.startsWith("/dev/");
    if (isStream && audit.has("otlp")) {
      audit
          .get("otlp")
          .problem(
              "the export resumes from the log's files (write the log to a file, and add \"stdout: true\")");
    }
    Path folder = audit.get("folder").path();
    return new AuditCopies(
        flag == null ? folder : null,
        requireNonNullElse(audit.get("stdout").bool(), false) && !isStream,
        audit.has("otlp") ? otlp(audit.get("otlp")) : null);
  }

  static @Nullable OtlpSettings otlp(YamlValue section) {
    YamlMap otlp = section.map("endpoint", "authorizationFile", "authorizationEnv");
    Path file = otlp.get("authorizationFile").path();
    String variable = otlp.get("authorizationEnv").text();
    if (file != null && variable != null) {
      section.problem("the export has two secrets (give authorizationFile or authorizationEnv)");
    }
    SecretRef authorization =
        file != null
            ? new SecretRef.File(file)
            : variable == null ? null : new SecretRef.Env(variable);
    String text = otlp.require("endpoint").text();
    Matcher url = ENDPOINT.matcher(requireNonNullElse(text, ""));
    try {
      if (url.matches()) {
        Authority server = Authority.parse(url.group(2), url.group(1).equals("https") ? 443 : 80);
        String path = url.group(3) == null || url.group(3).equals("/") ? "/v1/logs" : url.group(3);
        return new OtlpSettings(
            new URI(url.group(1) + "://" + url.group(2) + path).parseServerAuthority(),
            server,
            authorization);
      }
    } catch (Refused | URISyntaxException malformed) {
      // Reported below, and not quoted, since a URL may hold a login.
    }
    if (text != null) {
      otlp.get("endpoint")
          .problem(
              "\"endpoint\" is not valid (write a URL such as https://collector.example:4318, with no login or query)");
    }
    return null;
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

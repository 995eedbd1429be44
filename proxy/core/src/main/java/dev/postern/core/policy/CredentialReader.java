package dev.postern.core.policy;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one entry of {@code credentials}. */
final class CredentialReader {
  private static final List<String> SOURCES =
      Stream.concat(SourceReader.KEYS.stream(), IssuerReader.KEYS.stream()).toList();
  private static final List<String> KEYS =
      Stream.concat(SOURCES.stream(), Stream.of("inject", "placeholderEnv", "ttl", "mask"))
          .toList();
  private static final Duration DEFAULT_TTL = Duration.ofMinutes(5);

  private CredentialReader() {}

  /** Null only after a problem was noted. */
  static @Nullable Credential read(String name, YamlValue value) {
    YamlMap map = value.map(KEYS);
    if (value.isMap() && SOURCES.stream().filter(map::has).count() != 1) {
      value.problem(
          "credential \"%s\" needs one source (give it exactly one of %s)"
              .formatted(name, String.join(", ", SOURCES)));
    }
    Injection injection = injection(map);
    Shape shape = injection == null ? Shape.VALUE : injection.shape();
    List<String> placeholders = new ArrayList<>();
    SecretRef source;
    if (IssuerReader.KEYS.stream().anyMatch(map::has)) {
      SecretRef.Minted minted = IssuerReader.read(map);
      placeholders.addAll(minted == null ? List.of() : minted.issuer().placeholderEnv());
      source = minted;
      if (!shape.isWholeText()) {
        map.get("inject").problem("a minted token has no fields (write it as {secret})");
      }
    } else {
      // With no injection to go by, a missing field would be a second problem for one mistake.
      source = injection == null && map.has("vault") ? null : SourceReader.read(map, shape);
    }
    placeholders.addAll(injection == null ? List.of() : injection.placeholderEnv());
    map.get("placeholderEnv").list().stream()
        .map(SourceReader::variable)
        .filter(Objects::nonNull)
        .forEach(placeholders::add);
    Duration ttl = requireNonNullElse(map.get("ttl").duration(), DEFAULT_TTL);
    boolean masked = requireNonNullElse(map.get("mask").bool(), true);
    return source == null || injection == null
        ? null
        : new Credential(name, source, injection, List.copyOf(placeholders), ttl, masked);
  }

  private static @Nullable Injection injection(YamlMap map) {
    if (map.has("registry")) {
      if (map.has("inject")) {
        map.get("inject").problem("the registry says how its token is sent (remove \"inject\")");
      }
      return InjectionReader.registry(map.get("registry").map(IssuerReader.REGISTRY_KEYS));
    }
    if (map.has("inject")) {
      return InjectionReader.read(map.get("inject"));
    }
    return map.has("githubApp") ? new Injection.GitHub() : InjectionReader.BEARER;
  }
}

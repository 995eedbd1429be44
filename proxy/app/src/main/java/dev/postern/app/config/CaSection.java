package dev.postern.app.config;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.vault.VaultPki;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads {@code ca}. */
final class CaSection {
  private static final Duration DEFAULT_TTL = Duration.ofHours(24);
  private static final Duration SHORTEST_TTL = Duration.ofSeconds(5);

  private CaSection() {}

  static CaSettings read(YamlValue section, boolean hasVault) {
    YamlMap ca = section.map("cert", "key", "vault", "pool", "alsoTrust");
    if (ca.has("pool")) {
      if (ca.has("cert") || ca.has("key") || ca.has("vault") || ca.has("alsoTrust")) {
        ca.get("pool").problem("a pool holds every CA (remove the other keys of \"ca\")");
      }
      return new CaSettings(null, null, null, ca.require("pool").path(), List.of());
    }
    if (!ca.has("vault")) {
      List<Path> others =
          ca.get("alsoTrust").list().stream()
              .map(YamlValue::path)
              .filter(Objects::nonNull)
              .toList();
      return new CaSettings(
          ca.require("cert").path(), ca.require("key").path(), null, null, others);
    }
    VaultPki pki = pki(ca.get("vault").map("mount", "issuer", "ttl"));
    if (ca.has("cert") || ca.has("key")) {
      ca.get("vault").problem("the CA has two sources (give vault, or cert and key)");
    } else if (ca.has("alsoTrust")) {
      ca.get("alsoTrust")
          .problem("a change of Vault's root overlaps by itself (remove \"alsoTrust\")");
    } else if (pki != null && !hasVault) {
      ca.get("vault")
          .problem("a CA from Vault needs its address (set vault.address or VAULT_ADDR)");
    }
    return new CaSettings(null, null, pki, null, List.of());
  }

  private static @Nullable VaultPki pki(YamlMap vault) {
    String mount = vault.require("mount").parse(CaSection::mount);
    String issuer = requireNonNullElse(vault.get("issuer").parse(CaSection::name), "default");
    Duration ttl = requireNonNullElse(vault.get("ttl").duration(), DEFAULT_TTL);
    if (ttl.compareTo(SHORTEST_TTL) < 0) {
      vault.get("ttl").problem("\"ttl\" leaves no time to renew (write 5s or more)");
      return null;
    }
    return mount == null ? null : new VaultPki(mount, issuer, ttl);
  }

  /** As {@code vault secrets list} prints it, or without the last slash. */
  private static String mount(String text) throws Refused {
    String mount = text.endsWith("/") ? text.substring(0, text.length() - 1) : text;
    for (String segment : mount.split("/", -1)) {
      name(segment);
    }
    return mount;
  }

  private static String name(String text) throws Refused {
    if (!text.matches("\\w[\\w.-]*")) {
      throw Refused.badRequest("write a name of letters, digits and _ . -");
    }
    return text;
  }
}

package dev.postern.app.config;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.engine.secret.VaultAuth;
import dev.postern.engine.secret.VaultSettings;
import dev.postern.engine.secret.VaultSettings.ClientCertificate;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads {@code vault}. Each key that is absent falls back to its {@code VAULT_*} variable. */
final class VaultSection {
  private static final Path SERVICE_ACCOUNT_TOKEN =
      Path.of("/var/run/secrets/kubernetes.io/serviceaccount/token");

  private VaultSection() {}

  static @Nullable VaultSettings read(YamlValue section, Map<String, String> environment)
      throws Misconfigured {
    if (!section.isPresent()) {
      return VaultSettings.fromEnvironment(environment);
    }
    YamlMap vault =
        section.map(
            "address",
            "caFile",
            "clientCert",
            "clientKey",
            "namespace",
            "grace",
            "leaseIdle",
            "auth");
    URI address = address(vault, environment);
    Path caFile =
        vault.has("caFile") ? vault.get("caFile").path() : VaultSettings.caFileFrom(environment);
    ClientCertificate client = clientCertificate(vault, environment);
    String namespace =
        vault.has("namespace")
            ? parse(vault, "namespace", VaultSettings::parseNamespace)
            : VaultSettings.namespaceFrom(environment);
    VaultAuth auth = auth(vault.get("auth"), environment);
    Duration grace = requireNonNullElse(grace(vault.get("grace")), VaultSettings.DEFAULT_GRACE);
    Duration leaseIdle =
        requireNonNullElse(vault.get("leaseIdle").duration(), VaultSettings.DEFAULT_LEASE_IDLE);
    return address == null || auth == null
        ? null
        : new VaultSettings(address, caFile, client, namespace, auth, grace, leaseIdle);
  }

  private static @Nullable ClientCertificate clientCertificate(
      YamlMap vault, Map<String, String> environment) throws Misconfigured {
    if (!vault.has("clientCert") && !vault.has("clientKey")) {
      return VaultSettings.clientCertificateFrom(environment);
    }
    Path cert = vault.require("clientCert").path();
    Path key = vault.require("clientKey").path();
    return cert == null || key == null ? null : new ClientCertificate(cert, key);
  }

  /** The one duration that may be zero. */
  private static @Nullable Duration grace(YamlValue value) {
    String text = value.text();
    if (text == null) {
      return null;
    }
    return text.matches("0+ ?(ms|s|m|h|d)?") ? Duration.ZERO : value.duration();
  }

  private static @Nullable URI address(YamlMap vault, Map<String, String> environment)
      throws Misconfigured {
    URI fallback = vault.has("address") ? null : VaultSettings.addressFrom(environment);
    if (fallback != null) {
      return fallback;
    }
    vault.require("address");
    return parse(vault, "address", VaultSettings::parseAddress);
  }

  /** Null only after a problem was noted. */
  private static @Nullable VaultAuth auth(YamlValue section, Map<String, String> environment)
      throws Misconfigured {
    YamlValue method = section.entries().get("method");
    String name = method == null ? "token" : method.oneOf("token", "approle", "kubernetes");
    if (name == null) {
      // One line for the method, and none for the keys that go with it.
      return null;
    }
    if (name.equals("approle")) {
      YamlMap auth = section.map("method", "roleIdFile", "secretIdFile", "mount");
      Path roleId = auth.require("roleIdFile").path();
      Path secretId = auth.require("secretIdFile").path();
      String mount = mount(auth.get("mount"), name);
      return roleId == null || secretId == null
          ? null
          : new VaultAuth.AppRole(mount, roleId, secretId);
    }
    if (name.equals("kubernetes")) {
      YamlMap auth = section.map("method", "role", "tokenFile", "mount");
      String role = auth.require("role").text();
      Path token = requireNonNullElse(auth.get("tokenFile").path(), SERVICE_ACCOUNT_TOKEN);
      String mount = mount(auth.get("mount"), name);
      return role == null ? null : new VaultAuth.Kubernetes(mount, role, token);
    }
    if (method == null) {
      section
          .map("method", "tokenFile", "roleIdFile", "secretIdFile", "role", "mount")
          .require("method");
      return VaultAuth.fromEnvironment(environment);
    }
    Path token = section.map("method", "tokenFile").get("tokenFile").path();
    return token == null ? VaultAuth.fromEnvironment(environment) : new VaultAuth.TokenFile(token);
  }

  /** As for {@code vault login -path}, with or without {@code auth/}. */
  private static String mount(YamlValue value, String usual) {
    String mount = requireNonNullElse(value.text(), usual).replaceAll("^/?(auth/)?|/$", "");
    if (!Stream.of(mount.split("/", -1)).allMatch(part -> part.matches("[\\w-][\\w.-]*"))) {
      value.problem("\"mount\" is not the path of a login method (write it as in " + usual + ")");
    }
    return mount;
  }

  private interface Parser<T> {
    T parse(String setting, String text) throws Misconfigured;
  }

  /** Unlike {@link YamlValue#parse}, does not quote the text: a URL may hold a password. */
  private static <T> @Nullable T parse(YamlMap vault, String key, Parser<T> parser) {
    String text = vault.get(key).text();
    try {
      return text == null ? null : parser.parse('"' + key + '"', text);
    } catch (Misconfigured e) {
      vault.get(key).problem(String.valueOf(e.getMessage()));
      return null;
    }
  }
}

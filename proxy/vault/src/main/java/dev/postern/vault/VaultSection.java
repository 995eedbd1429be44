package dev.postern.vault;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNullElse;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.engine.secret.Secret;
import dev.postern.vault.VaultSettings.ClientCertificate;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads {@code vault}. Each key that is absent falls back to its {@code VAULT_*} variable. */
public final class VaultSection {
  private static final Duration DEFAULT_GRACE = Duration.ofMinutes(5);
  private static final Duration DEFAULT_LEASE_IDLE = Duration.ofMinutes(10);
  private static final Path SERVICE_ACCOUNT_TOKEN =
      Path.of("/var/run/secrets/kubernetes.io/serviceaccount/token");

  private VaultSection() {}

  /** Null if no Vault is configured, or after a problem was noted. */
  public static @Nullable VaultSettings read(YamlValue section, Map<String, String> environment)
      throws Misconfigured {
    if (!section.isPresent() && environment.getOrDefault("VAULT_ADDR", "").isBlank()) {
      return null;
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
    URI address = setting(vault, "address", environment, "VAULT_ADDR", VaultSection::parseAddress);
    if (address == null) {
      vault.require("address");
    }
    Path caFile = caFile(vault, environment);
    ClientCertificate client = clientCertificate(vault, environment);
    String namespace =
        setting(vault, "namespace", environment, "VAULT_NAMESPACE", VaultSection::parseNamespace);
    VaultAuth auth = auth(vault.get("auth"), environment);
    Duration grace = requireNonNullElse(grace(vault.get("grace")), DEFAULT_GRACE);
    Duration leaseIdle = requireNonNullElse(vault.get("leaseIdle").duration(), DEFAULT_LEASE_IDLE);
    return address == null || auth == null
        ? null
        : new VaultSettings(address, caFile, client, namespace, auth, grace, leaseIdle);
  }

  private static @Nullable Path caFile(YamlMap vault, Map<String, String> environment) {
    if (vault.has("caFile")) {
      return vault.get("caFile").path();
    }
    Path file = path(environment, "VAULT_CACERT");
    return file != null ? file : path(environment, "VAULT_CAPATH");
  }

  private static @Nullable ClientCertificate clientCertificate(
      YamlMap vault, Map<String, String> environment) throws Misconfigured {
    boolean inFile = vault.has("clientCert") || vault.has("clientKey");
    Path cert =
        inFile ? vault.require("clientCert").path() : path(environment, "VAULT_CLIENT_CERT");
    Path key = inFile ? vault.require("clientKey").path() : path(environment, "VAULT_CLIENT_KEY");
    if (!inFile && (cert == null) != (key == null)) {
      throw new Misconfigured("set both VAULT_CLIENT_CERT and VAULT_CLIENT_KEY, or neither");
    }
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

  static @Nullable Path path(Map<String, String> environment, String variable) {
    String text = environment.getOrDefault(variable, "");
    return text.isEmpty() ? null : Path.of(text);
  }

  /** Null only after a problem was noted. */
  private static @Nullable VaultAuth auth(YamlValue section, Map<String, String> environment)
      throws Misconfigured {
    YamlValue method = section.entries().get("method");
    String name = method == null ? "token" : method.oneOf("token", "approle", "kubernetes");
    if (name == null) {
      // The unknown method is reported; its keys would only add noise.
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
      return tokenVariable(environment);
    }
    Path token = section.map("method", "tokenFile").get("tokenFile").path();
    return token == null ? tokenVariable(environment) : new VaultAuth.TokenFile(token);
  }

  private static VaultAuth tokenVariable(Map<String, String> environment) throws Misconfigured {
    String token = environment.getOrDefault("VAULT_TOKEN", "").strip();
    if (token.isEmpty()) {
      return new VaultAuth.None();
    }
    if (!token.matches("[!-~]+")) {
      throw new Misconfigured("VAULT_TOKEN holds a space, a line break or a non-ASCII character");
    }
    return new VaultAuth.Token(Secret.of(token.getBytes(US_ASCII)));
  }

  /** As for {@code vault login -path}, with or without {@code auth/}. */
  private static String mount(YamlValue value, String usual) {
    String mount = requireNonNullElse(value.text(), usual).replaceAll("^/?(auth/)?|/$", "");
    if (!Stream.of(mount.split("/", -1)).allMatch(part -> part.matches("[\\w-][\\w.-]*"))) {
      value.problem("\"mount\" is not the path of a login method (write it as in " + usual + ")");
    }
    return mount;
  }

  /** An error names {@code setting} and does not quote the text, which may hold a password. */
  private static URI parseAddress(String setting, String text) throws Misconfigured {
    String problem =
        setting + " must be a URL like https://vault.corp.example:8200, with no user or query";
    URI uri;
    try {
      uri = new URI(text.replaceFirst("/+$", ""));
    } catch (URISyntaxException e) {
      throw new Misconfigured(problem);
    }
    if (!("https".equals(uri.getScheme()) || "http".equals(uri.getScheme()))
        || uri.getHost() == null
        || uri.getPort() == 0
        || uri.getPort() > 65535
        || uri.getRawUserInfo() != null
        || uri.getRawQuery() != null
        || uri.getRawFragment() != null) {
      throw new Misconfigured(problem);
    }
    return uri;
  }

  private static String parseNamespace(String setting, String text) throws Misconfigured {
    if (!text.matches("[!-~]+")) {
      throw new Misconfigured(setting + " must be a Vault namespace like eng/agents");
    }
    return text;
  }

  private interface Parser<T> {
    T parse(String setting, String text) throws Misconfigured;
  }

  /** Unlike {@link YamlValue#parse}, does not quote the text: a URL may hold a password. */
  private static <T> @Nullable T setting(
      YamlMap vault, String key, Map<String, String> environment, String variable, Parser<T> parser)
      throws Misconfigured {
    if (!vault.has(key)) {
      String fallback = environment.getOrDefault(variable, "").strip();
      return fallback.isEmpty() ? null : parser.parse(variable, fallback);
    }
    String text = vault.get(key).text();
    try {
      return text == null ? null : parser.parse('"' + key + '"', text);
    } catch (Misconfigured e) {
      vault.get(key).problem(String.valueOf(e.getMessage()));
      return null;
    }
  }
}

package dev.postern.engine.secret;

import dev.postern.core.refusal.Misconfigured;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Which Vault to ask, and how.
 *
 * @param caFile the only roots trusted for Vault, in a file or a folder; null for the JDK's
 * @param grace how long past its ttl a cached secret serves in an outage
 * @param leaseIdle how long a client's lease may go unused before it is revoked
 */
public record VaultSettings(
    URI address,
    @Nullable Path caFile,
    @Nullable ClientCertificate clientCertificate,
    @Nullable String namespace,
    VaultAuth auth,
    Duration grace,
    Duration leaseIdle) {
  public static final Duration DEFAULT_GRACE = Duration.ofMinutes(5);
  public static final Duration DEFAULT_LEASE_IDLE = Duration.ofMinutes(10);

  /** PEM files, for a Vault whose listener asks who is calling. */
  public record ClientCertificate(Path cert, Path key) {}

  /** What the {@code VAULT_*} variables say; null when {@code VAULT_ADDR} is not set. */
  public static @Nullable VaultSettings fromEnvironment(Map<String, String> environment)
      throws Misconfigured {
    URI address = addressFrom(environment);
    if (address == null) {
      return null;
    }
    return new VaultSettings(
        address,
        caFileFrom(environment),
        clientCertificateFrom(environment),
        namespaceFrom(environment),
        VaultAuth.fromEnvironment(environment),
        DEFAULT_GRACE,
        DEFAULT_LEASE_IDLE);
  }

  public static @Nullable URI addressFrom(Map<String, String> environment) throws Misconfigured {
    String text = environment.getOrDefault("VAULT_ADDR", "").strip();
    return text.isEmpty() ? null : parseAddress("VAULT_ADDR", text);
  }

  public static @Nullable Path caFileFrom(Map<String, String> environment) {
    Path file = path(environment, "VAULT_CACERT");
    return file != null ? file : path(environment, "VAULT_CAPATH");
  }

  public static @Nullable ClientCertificate clientCertificateFrom(Map<String, String> environment)
      throws Misconfigured {
    Path cert = path(environment, "VAULT_CLIENT_CERT");
    Path key = path(environment, "VAULT_CLIENT_KEY");
    if ((cert == null) != (key == null)) {
      throw new Misconfigured("set both VAULT_CLIENT_CERT and VAULT_CLIENT_KEY, or neither");
    }
    return cert == null || key == null ? null : new ClientCertificate(cert, key);
  }

  private static @Nullable Path path(Map<String, String> environment, String variable) {
    String text = environment.getOrDefault(variable, "");
    return text.isEmpty() ? null : Path.of(text);
  }

  public static @Nullable String namespaceFrom(Map<String, String> environment)
      throws Misconfigured {
    String text = environment.getOrDefault("VAULT_NAMESPACE", "").strip();
    return text.isEmpty() ? null : parseNamespace("VAULT_NAMESPACE", text);
  }

  /** An error names {@code setting} and does not quote the text, which may hold a password. */
  public static URI parseAddress(String setting, String text) throws Misconfigured {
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

  public static String parseNamespace(String setting, String text) throws Misconfigured {
    if (!text.matches("[!-~]+")) {
      throw new Misconfigured(setting + " must be a Vault namespace like eng/agents");
    }
    return text;
  }

  /** The port that Vault is reached on, which no policy may open to a sandbox. */
  public int port() {
    if (address.getPort() > 0) {
      return address.getPort();
    }
    return "https".equals(address.getScheme()) ? 443 : 80;
  }
}

package dev.postern.core.policy;

import dev.postern.core.net.Cidr;
import dev.postern.core.net.HttpsUrl;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Who mints a token, and what is asked of it. Equal issuers with equal inputs share a token. */
public interface Issuer {
  /** The private ranges that Postern's own calls to the issuer may reach. */
  List<Cidr> privateRanges();

  /** Variables that the service's tools need before they will start. */
  default List<String> placeholderEnv() {
    return List.of();
  }

  /**
   * The client credentials grant or, given a refresh token, that grant.
   *
   * @param secretInBody whether the client's secret is a form field, and not a Basic login
   */
  record OAuth2(
      HttpsUrl tokenUrl,
      String clientId,
      boolean secretInBody,
      List<String> scopes,
      Map<String, String> parameters,
      List<Cidr> privateRanges)
      implements Issuer {
    public static final String CLIENT_SECRET = "clientSecret";
    public static final String REFRESH_TOKEN = "refreshToken";

    @Override
    public String toString() {
      return "OAuth2 client " + clientId + " at " + tokenUrl + forScopes(scopes);
    }
  }

  /** With no {@code tokenUrl}, the key file's is used. */
  record ServiceAccount(@Nullable HttpsUrl tokenUrl, List<String> scopes, List<Cidr> privateRanges)
      implements Issuer {
    public static final String KEY_FILE = "serviceAccount";

    @Override
    public List<String> placeholderEnv() {
      return List.of("CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN");
    }

    @Override
    public String toString() {
      return "a service account" + (tokenUrl == null ? "" : " at " + tokenUrl) + forScopes(scopes);
    }
  }

  /** With no repositories or no permissions, the token has all those of the installation. */
  record GitHubApp(
      HttpsUrl apiUrl,
      String appId,
      String installationId,
      List<String> repositories,
      Map<String, String> permissions,
      List<Cidr> privateRanges)
      implements Issuer {
    public static final String PRIVATE_KEY = "privateKey";

    @Override
    public List<String> placeholderEnv() {
      return List.of("GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_TOKEN");
    }

    @Override
    public String toString() {
      return "GitHub App %s, installation %s, for %s with %s"
          .formatted(
              appId,
              installationId,
              repositories.isEmpty() ? "all its repositories" : String.join(", ", repositories),
              permissions.isEmpty() ? "all its permissions" : new TreeMap<>(permissions));
    }
  }

  /** A login at the container registry that a request names. */
  record RegistryLogin(String user, List<Cidr> privateRanges) implements Issuer {
    public static final String PASSWORD = "password";

    @Override
    public String toString() {
      return "the registry, for user " + user;
    }
  }

  private static String forScopes(List<String> scopes) {
    return scopes.isEmpty() ? "" : ", for " + String.join(" ", scopes);
  }
}

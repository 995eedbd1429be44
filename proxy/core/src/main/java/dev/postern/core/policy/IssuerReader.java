package dev.postern.core.policy;

import static dev.postern.core.policy.InjectionReader.word;
import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.AddressClass;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.HttpsUrl;
import dev.postern.core.policy.Issuer.GitHubApp;
import dev.postern.core.policy.Issuer.OAuth2;
import dev.postern.core.policy.Issuer.RegistryLogin;
import dev.postern.core.policy.Issuer.ServiceAccount;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a source that mints its token. It comes back null only after a problem was noted. */
final class IssuerReader {
  static final List<String> KEYS = List.of("oauth2", "githubApp", "registry");
  static final List<String> REGISTRY_KEYS =
      List.of("user", RegistryLogin.PASSWORD, "repositories", "actions", "private");

  private static final List<String> CLIENT_KEYS =
      List.of("clientId", OAuth2.CLIENT_SECRET, OAuth2.REFRESH_TOKEN, "clientAuth", "parameters");
  private static final List<String> OAUTH2_KEYS =
      Stream.concat(
              CLIENT_KEYS.stream(),
              Stream.of("tokenUrl", ServiceAccount.KEY_FILE, "scopes", "private"))
          .toList();
  private static final Set<String> OWN_PARAMETERS =
      Set.of("grant_type", "scope", "client_id", "client_secret", "refresh_token");
  private static final String GITHUB_API = "https://api.github.com";

  private IssuerReader() {}

  static SecretRef.@Nullable Minted read(YamlMap credential) {
    if (credential.has("oauth2")) {
      YamlValue section = credential.get("oauth2");
      YamlMap map = section.map(OAUTH2_KEYS);
      return map.has(ServiceAccount.KEY_FILE) ? serviceAccount(map) : oauth2(section, map);
    }
    return credential.has("githubApp")
        ? gitHubApp(credential.get("githubApp"))
        : registry(credential.get("registry").map(REGISTRY_KEYS));
  }

  private static SecretRef.@Nullable Minted oauth2(YamlValue section, YamlMap map) {
    HttpsUrl url = url(map.require("tokenUrl"));
    String clientId = PolicyReader.oneLine(map.require("clientId"));
    boolean inBody = "post".equals(map.get("clientAuth").oneOf("basic", "post"));
    List<String> given =
        Stream.of(OAuth2.CLIENT_SECRET, OAuth2.REFRESH_TOKEN).filter(map::has).toList();
    if (section.isMap() && given.isEmpty()) {
      section.problem(
          "there is nothing to mint a token from (add clientSecret, refreshToken or serviceAccount)");
    }
    Map<String, String> parameters = new HashMap<>();
    map.get("parameters")
        .entries()
        .forEach(
            (name, value) -> {
              if (OWN_PARAMETERS.contains(name)) {
                value.problem("Postern sets " + name + " itself (remove it)");
              }
              parameters.put(name, requireNonNullElse(value.text(), ""));
            });
    List<String> scopes = scopes(map.get("scopes"));
    List<Cidr> ranges = ranges(map);
    return minted(
        url == null || clientId == null
            ? null
            : new OAuth2(url, clientId, inBody, scopes, Map.copyOf(parameters), ranges),
        map,
        given,
        Shape.VALUE);
  }

  private static SecretRef.@Nullable Minted serviceAccount(YamlMap map) {
    for (String key : CLIENT_KEYS) {
      if (map.has(key)) {
        map.get(key).problem("\"" + key + "\" does not go with \"serviceAccount\" (remove one)");
      }
    }
    return minted(
        new ServiceAccount(url(map.get("tokenUrl")), scopes(map.require("scopes")), ranges(map)),
        map,
        List.of(ServiceAccount.KEY_FILE),
        Shape.GOOGLE_KEY_FILE);
  }

  private static SecretRef.@Nullable Minted gitHubApp(YamlValue section) {
    YamlMap map =
        section.map(
            "appId",
            "installationId",
            GitHubApp.PRIVATE_KEY,
            "repositories",
            "permissions",
            "apiUrl",
            "private");
    HttpsUrl api = map.has("apiUrl") ? url(map.get("apiUrl")) : gitHubApi();
    String app = map.require("appId").parse(word("[\\w.]+", "Write the App's id or client id."));
    String installation =
        map.require("installationId").parse(word("[0-9]+", "Write the installation's number."));
    // GitHub reads an empty list or object as all that the installation has.
    List<String> repositories =
        map.get("repositories")
            .someOf(word("[\\w.-]+", "Write one name, with no owner and no wildcard."));
    Map<String, String> permissions = new HashMap<>();
    map.get("permissions")
        .entries()
        .forEach(
            (name, level) ->
                permissions.put(
                    name, requireNonNullElse(level.oneOf("read", "write", "admin"), "")));
    if (map.get("permissions").isMap() && permissions.isEmpty()) {
      map.get("permissions").problem("GitHub reads no permissions as all of them (list some)");
    }
    List<Cidr> ranges = ranges(map);
    return minted(
        api == null || app == null || installation == null
            ? null
            : new GitHubApp(api, app, installation, repositories, Map.copyOf(permissions), ranges),
        map,
        List.of(GitHubApp.PRIVATE_KEY),
        Shape.PRIVATE_KEY);
  }

  private static SecretRef.@Nullable Minted registry(YamlMap map) {
    String user =
        map.require("user")
            .matching(InjectionReader.BASIC_USER, InjectionReader.BASIC_USER_PROBLEM);
    List<Cidr> ranges = ranges(map);
    return minted(
        user == null ? null : new RegistryLogin(user, ranges),
        map,
        List.of(RegistryLogin.PASSWORD),
        Shape.VALUE);
  }

  private static SecretRef.@Nullable Minted minted(
      @Nullable Issuer issuer, YamlMap map, List<String> keys, Shape shape) {
    Map<String, SecretRef> inputs = new HashMap<>();
    for (String key : keys) {
      SecretRef input = SourceReader.input(map.require(key), shape);
      if (input != null) {
        inputs.put(key, input);
      }
    }
    return issuer == null || inputs.size() < keys.size()
        ? null
        : new SecretRef.Minted(issuer, inputs);
  }

  private static @Nullable HttpsUrl url(YamlValue value) {
    HttpsUrl url = value.parse(HttpsUrl::parse);
    InetAddress address = url == null ? null : url.authority().host().address();
    if (address != null && AddressClass.isMetadata(address)) {
      value.problem("no call can reach a link-local or cloud metadata address (name the issuer)");
    }
    return url;
  }

  private static HttpsUrl gitHubApi() {
    try {
      return HttpsUrl.parse(GITHUB_API);
    } catch (Refused impossible) {
      throw new IllegalStateException(impossible);
    }
  }

  private static List<String> scopes(YamlValue value) {
    return value.someOf(word("[!#-\\[\\]-~]+", "Write a list, with no space in a scope."));
  }

  private static List<Cidr> ranges(YamlMap map) {
    return map.get("private").listOf(RuleReader::privateRange);
  }
}

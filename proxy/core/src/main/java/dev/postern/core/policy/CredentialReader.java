package dev.postern.core.policy;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.yaml.PastedSecrets;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one entry of {@code credentials}. */
final class CredentialReader {
  private static final List<String> KEYS =
      List.of("vault", "file", "fromEnv", "inject", "placeholderEnv", "ttl", "mask");
  private static final Duration DEFAULT_TTL = Duration.ofMinutes(5);
  private static final Injection BEARER = new Injection.Header("Authorization", "Bearer ", "");
  private static final String SECRET = "{secret}";

  private static final Pattern VARIABLE = Pattern.compile("[A-Za-z_][A-Za-z0-9_]*");
  private static final Pattern UNKNOWN_VARIABLE =
      Pattern.compile("(?<![{$])\\{(?!(?:namespace|template|client)})[A-Za-z]+}");
  private static final Pattern HEADER = Pattern.compile("[A-Za-z0-9!#$%&'*+.^_`|~-]+");
  private static final Pattern QUERY_KEY = Pattern.compile("[A-Za-z0-9._~-]+");
  private static final Pattern BASIC_USER = Pattern.compile("[^:\\p{Cc}]+");
  private static final Pattern PRINTABLE = Pattern.compile("[ -~]+");

  /** These frame or route a request, or never reach the origin. */
  private static final Set<String> RESERVED_HEADERS =
      Set.of(
          "host",
          "content-length",
          "transfer-encoding",
          "connection",
          "keep-alive",
          "upgrade",
          "te",
          "trailer",
          "expect",
          "proxy-authorization",
          "proxy-connection");

  private static final Pattern RUN_TOGETHER =
      Pattern.compile("\\{(namespace|template)}[a-z0-9-]*\\{(namespace|template)}");
  private static final String RUN_TOGETHER_PROBLEM =
      "namespace a with template b-c would read as namespace a-b with template c (put / or _ between them)";

  private CredentialReader() {}

  /** Null only after a problem was noted. */
  static @Nullable Credential read(String name, YamlValue value) {
    YamlMap map = value.map(KEYS);
    if (value.isMap() && Stream.of("vault", "file", "fromEnv").filter(map::has).count() != 1) {
      value.problem(
          "credential \""
              + name
              + "\" needs one source (give it exactly one of vault, file and fromEnv)");
    }
    SecretRef source = source(map);
    Injection injection = map.has("inject") ? injection(map.get("inject")) : BEARER;
    List<String> placeholders =
        map.get("placeholderEnv").list().stream()
            .map(CredentialReader::variable)
            .filter(Objects::nonNull)
            .toList();
    Duration ttl = requireNonNullElse(map.get("ttl").duration(), DEFAULT_TTL);
    boolean masked = requireNonNullElse(map.get("mask").bool(), true);
    return source == null || injection == null
        ? null
        : new Credential(name, source, injection, placeholders, ttl, masked);
  }

  private static @Nullable SecretRef source(YamlMap map) {
    if (map.has("vault")) {
      return vault(map.get("vault").map("path", "field", "method", "parameters"));
    }
    Path file = map.get("file").path();
    if (file != null) {
      if (Stream.of("{namespace}", "{template}", "{client}").anyMatch(file.toString()::contains)) {
        map.get("file")
            .problem("only Vault paths are filled from the client's identity (name one file)");
      }
      return new SecretRef.File(file);
    }
    String variable = variable(map.get("fromEnv"));
    return variable == null ? null : new SecretRef.Env(variable);
  }

  private static @Nullable SecretRef vault(YamlMap vault) {
    String path = vaultPath(vault.require("path"));
    String field = vault.require("field").text();
    String method = vault.get("method").oneOf("GET", "POST");
    if (vault.has("parameters") && "GET".equals(method)) {
      vault
          .get("method")
          .problem("parameters are sent with POST (write POST, or remove \"method\")");
    }
    boolean post = vault.has("parameters") || "POST".equals(method);
    Map<String, String> parameters = parameters(vault.get("parameters"), String.valueOf(path));
    return path == null || field == null
        ? null
        : new SecretRef.VaultPath(path, field, post, parameters);
  }

  private static Map<String, String> parameters(YamlValue section, String path) {
    Map<String, String> parameters = new HashMap<>();
    section
        .entries()
        .forEach(
            (key, value) -> {
              String text = requireNonNullElse(value.text(), "");
              if (UNKNOWN_VARIABLE.matcher(text).find()) {
                value.problem(
                    "the parameter holds an unknown variable (use {namespace}, {template} or {client})");
              }
              if (RUN_TOGETHER.matcher(text).find()) {
                value.problem(RUN_TOGETHER_PROBLEM);
              }
              parameters.put(key, text);
            });
    String all = String.join(" ", parameters.values());
    if (all.contains("{template}") && !(path + all).contains("{namespace}")) {
      section.problem(
          "any namespace can have a template of the same name (use {namespace} as well as {template})");
    }
    return parameters;
  }

  private static @Nullable String vaultPath(YamlValue value) {
    String path = value.text();
    if (path == null) {
      return null;
    }
    String filled =
        path.replace("{namespace}", "x").replace("{template}", "x").replace("{client}", "x");
    List<String> segments = List.of(filled.split("/", -1));
    if (filled.contains("{") || filled.contains("}")) {
      value.problem(
          "the Vault path holds an unknown variable (use {namespace}, {template} or {client})");
    } else if (path.contains("{template}") && !path.contains("{namespace}")) {
      value.problem(
          "any namespace can have a template of the same name (add {namespace} to a path with {template})");
    } else if (RUN_TOGETHER.matcher(path).find()) {
      value.problem(RUN_TOGETHER_PROBLEM);
    } else if (segments.size() < 2
        || segments.stream().anyMatch(Set.of("", ".", "..")::contains)
        || filled.chars().anyMatch(c -> c < ' ' || "?#%\\".indexOf(c) >= 0)) {
      value.problem(
          "the Vault path is not valid (write mount/name as for \"vault kv get\", with no empty or dot segment and none of ? # % \\)");
    }
    return path;
  }

  private static @Nullable Injection injection(YamlValue value) {
    String forms = "(write bearer, {header: NAME}, {basic: USER} or {query: KEY})";
    if (!value.isMap()) {
      String text = value.text();
      if (text != null && !text.equals("bearer")) {
        value.problem("\"inject\" cannot be \"" + PastedSecrets.shown(text) + "\" " + forms);
      }
      return BEARER;
    }
    YamlMap map = value.map("header", "format", "basic", "query");
    if (Stream.of("header", "basic", "query").filter(map::has).count() != 1) {
      value.problem("\"inject\" takes exactly one form " + forms);
      return null;
    }
    if (map.has("header")) {
      return header(map);
    }
    if (map.has("format")) {
      map.get("format").problem("\"format\" goes only with \"header\" (remove it)");
    }
    String user =
        matching(
            map.get("basic"),
            BASIC_USER,
            "a Basic user name cannot hold a colon (give the name alone)");
    String key =
        matching(
            map.get("query"),
            QUERY_KEY,
            "this is not a query key (use letters, digits and . _ ~ -)");
    if (user != null) {
      return new Injection.Basic(user);
    }
    return key == null ? null : new Injection.Query(key);
  }

  private static @Nullable Injection header(YamlMap map) {
    String name =
        matching(
            map.get("header"),
            HEADER,
            "this is not a header name (give the name alone, as in x-api-key)");
    if (name != null && RESERVED_HEADERS.contains(name.toLowerCase(Locale.ROOT))) {
      map.get("header")
          .problem("the " + name + " header cannot carry a credential (choose another)");
    }
    String format =
        requireNonNullElse(
            matching(
                map.get("format"),
                PRINTABLE,
                "\"format\" must be one line of ASCII (remove the other characters)"),
            SECRET);
    int at = format.indexOf(SECRET);
    if (at < 0 || at != format.lastIndexOf(SECRET)) {
      map.get("format").problem("\"format\" must hold {secret} once (as in \"token {secret}\")");
      return null;
    }
    return name == null
        ? null
        : new Injection.Header(
            name, format.substring(0, at), format.substring(at + SECRET.length()));
  }

  private static @Nullable String variable(YamlValue value) {
    return matching(
        value,
        VARIABLE,
        "this is not the name of an environment variable (write it as in GITHUB_TOKEN, with no $)");
  }

  /** The problem never repeats the text, which may be a secret pasted in the wrong place. */
  private static @Nullable String matching(YamlValue value, Pattern pattern, String problem) {
    String text = value.text();
    if (text != null && !pattern.matcher(text).matches()) {
      value.problem(problem);
      return null;
    }
    return text;
  }
}

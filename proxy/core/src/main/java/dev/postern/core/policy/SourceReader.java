package dev.postern.core.policy;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads where a secret is stored. A source comes back null only after a problem was noted. */
final class SourceReader {
  static final List<String> KEYS = List.of("vault", "file", "fromEnv", "command");

  private static final Pattern VARIABLE = Pattern.compile("[A-Za-z_][A-Za-z0-9_]*");
  private static final String SIGNED = "\\{(?:spiffe\\.[1-9]|claim\\.[\\w-]++)}";
  private static final Pattern ANY_VARIABLE = SecretRef.VaultPath.VARIABLE;
  private static final Pattern UNKNOWN_VARIABLE =
      Pattern.compile(
          "(?<![{$])(?!" + ANY_VARIABLE + ")\\{(?:[A-Za-z]+|(?:spiffe|claims?)\\.[^{}]*)}");
  private static final String KNOWN =
      "{namespace}, {template}, {client}, {spiffe.N} or {claim.NAME}";

  /** Their values may hold any character that could part them, but for a slash. */
  private static final Pattern SIGNED_TOGETHER =
      Pattern.compile("%1$s[\\w@.-]*+%2$s|%2$s[\\w@.-]*+%1$s".formatted(SIGNED, ANY_VARIABLE));

  private static final String SIGNED_TOGETHER_PROBLEM =
      "two clients' values could run together into the same text (put / between the variables)";
  private static final Pattern RUN_TOGETHER =
      Pattern.compile("\\{(namespace|template)}[a-z0-9-]*\\{(namespace|template)}");
  private static final String RUN_TOGETHER_PROBLEM =
      "namespace a with template b-c would read as namespace a-b with template c (put / or _ between them)";

  private static final Pattern COMMAND = Pattern.compile("[A-Za-z0-9][\\w.-]*");

  private SourceReader() {}

  /** A secret that a token is minted from, such as {@code clientSecret: {file: F}}. */
  static @Nullable SecretRef input(YamlValue value, Shape shape) {
    if (!value.isPresent()) {
      return null;
    }
    YamlMap map = value.isMap() ? value.map(KEYS) : null;
    if (map == null || KEYS.stream().filter(map::has).count() != 1) {
      value.problem(
          "a policy names where a secret is, and never holds it (write exactly one of {vault: ...},"
              + " {file: F}, {fromEnv: NAME} and {command: NAME})");
      return null;
    }
    return read(map, shape);
  }

  static @Nullable SecretRef read(YamlMap map, Shape shape) {
    if (map.has("vault")) {
      return vault(map.get("vault").map("path", "field", "method", "parameters"), shape);
    }
    if (map.has("command")) {
      return command(map.get("command"), shape);
    }
    Path file = map.get("file").path();
    if (file != null) {
      if (ANY_VARIABLE.matcher(file.toString()).find()) {
        map.get("file")
            .problem("only Vault paths are filled from the client's identity (name one file)");
      }
      return new SecretRef.File(file, shape);
    }
    String variable = variable(map.get("fromEnv"));
    return variable == null ? null : new SecretRef.Env(variable, shape);
  }

  static @Nullable String variable(YamlValue value) {
    return value.matching(
        VARIABLE,
        "this is not the name of an environment variable (write it as in GITHUB_TOKEN, with no $)");
  }

  private static @Nullable SecretRef command(YamlValue value, Shape shape) {
    String problem =
        "a policy cannot run a program (write one name from \"commands\" in Postern's config)";
    if (value.isList()) {
      value.problem(problem);
      return null;
    }
    String name = value.matching(COMMAND, problem);
    return name == null ? null : new SecretRef.Command(name, shape);
  }

  private static @Nullable SecretRef vault(YamlMap vault, Shape shape) {
    String path = vaultPath(vault.require("path"));
    String field = (shape.isWholeText() ? vault.require("field") : vault.get("field")).text();
    // A key file is one document, so it may be kept whole in one field.
    if (field != null && !shape.isWholeText() && !shape.equals(Shape.GOOGLE_KEY_FILE)) {
      vault.get("field").problem("\"inject\" takes its fields by name (remove \"field\")");
    }
    String method = vault.get("method").oneOf("GET", "POST");
    if (vault.has("parameters") && "GET".equals(method)) {
      vault
          .get("method")
          .problem("parameters are sent with POST (write POST, or remove \"method\")");
    }
    boolean post = vault.has("parameters") || "POST".equals(method);
    Map<String, String> parameters = parameters(vault.get("parameters"), String.valueOf(path));
    return path == null || (field == null && shape.isWholeText())
        ? null
        : new SecretRef.VaultPath(path, field, post, parameters, shape);
  }

  private static Map<String, String> parameters(YamlValue section, String path) {
    Map<String, String> parameters = new HashMap<>();
    section
        .entries()
        .forEach(
            (key, value) -> {
              String text = requireNonNullElse(value.text(), "");
              if (UNKNOWN_VARIABLE.matcher(text).find()) {
                value.problem("the parameter holds an unknown variable (use " + KNOWN + ")");
              }
              if (RUN_TOGETHER.matcher(text).find()) {
                value.problem(RUN_TOGETHER_PROBLEM);
              }
              if (SIGNED_TOGETHER.matcher(text).find()) {
                value.problem(SIGNED_TOGETHER_PROBLEM);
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
    String filled = ANY_VARIABLE.matcher(path).replaceAll("x");
    List<String> segments = List.of(filled.split("/", -1));
    if (filled.contains("{") || filled.contains("}")) {
      value.problem("the Vault path holds an unknown variable (use " + KNOWN + ")");
    } else if (path.contains("{template}") && !path.contains("{namespace}")) {
      value.problem(
          "any namespace can have a template of the same name (add {namespace} to a path with {template})");
    } else if (RUN_TOGETHER.matcher(path).find()) {
      value.problem(RUN_TOGETHER_PROBLEM);
    } else if (SIGNED_TOGETHER.matcher(path).find()) {
      value.problem(SIGNED_TOGETHER_PROBLEM);
    } else if (segments.size() < 2
        || segments.stream().anyMatch(Set.of("", ".", "..")::contains)
        || filled.chars().anyMatch(c -> c < ' ' || "?#%\\".indexOf(c) >= 0)) {
      value.problem(
          "the Vault path is not valid (write mount/name as for \"vault kv get\", with no empty or dot segment and none of ? # % \\)");
    }
    return path;
  }
}

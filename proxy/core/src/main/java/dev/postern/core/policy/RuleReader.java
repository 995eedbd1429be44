package dev.postern.core.policy;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.AddressClass;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.PathPattern;
import dev.postern.core.operation.LlmAccess;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import dev.postern.core.yaml.PastedSecrets;
import dev.postern.core.yaml.Spelling;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the rules of one policy. A rule comes back null only after a problem was noted. */
final class RuleReader {
  private static final List<String> ALLOW_KEYS =
      List.of(
          "preset",
          "name",
          "host",
          "methods",
          "paths",
          "credential",
          "foreign",
          "private",
          "expires",
          "rate",
          "maxUpload",
          "git",
          "mcp",
          "graphql",
          "llm",
          "ask",
          "tunnel");
  private static final List<String> DENY_KEYS =
      List.of("name", "host", "methods", "paths", "reason");

  private static final Pattern METHOD = Pattern.compile("[A-Z][A-Z0-9_-]*");
  private static final List<String> USUAL_METHODS =
      List.of(
          "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "TRACK", "SEARCH");

  private final Set<String> declared;
  private final Map<String, Credential> credentials;
  private final Map<String, Location> names = new HashMap<>();
  private final Set<Selector> dispensable = new LinkedHashSet<>();

  /** {@code declared} includes invalid credentials, so that they are not also called undefined. */
  RuleReader(Set<String> declared, Map<String, Credential> credentials) {
    this.declared = declared;
    this.credentials = credentials;
  }

  /** One rule, or a preset's several, which share the entry's name and so its rate. */
  List<Rule> allow(YamlValue item) {
    if (!item.isMap()) {
      HostPattern host = allowedHost(item);
      return host == null ? List.of() : List.of(Rule.plain(host.toString(), item.location(), host));
    }
    YamlMap map = item.map(ALLOW_KEYS);
    boolean isPreset = map.has("preset");
    PresetEntry entry = isPreset ? PresetEntry.read(map) : null;
    String name = name(map.get("name"));
    Selector selector = isPreset ? null : selector(allowedHost(map.require("host")), map);
    Credential credential = credential(map.get("credential"));
    List<Cidr> ranges = map.get("private").listOf(RuleReader::privateRange);
    ForeignSetting foreign = foreign(map.get("foreign"), credential);
    Bounds bounds = Bounds.read(map, usualApi(selector, entry));
    boolean tunnel = !isPreset && Tunnels.read(map);
    if (selector != null) {
      String shown = requireNonNullElse(name, selector.toString());
      return List.of(
          new Rule(shown, item.location(), selector, credential, foreign, ranges, bounds, tunnel));
    }
    if (entry == null) {
      return List.of();
    }
    dispensable.addAll(entry.preset().dispensable());
    return entry.preset().parts().stream()
        .map(
            part ->
                new Rule(
                    requireNonNullElse(name, entry.defaultName()),
                    item.location(),
                    entry.selector(part),
                    part.takesCredential() ? credential : null,
                    (part.takesCredential() ? foreign : ForeignSetting.UNSET)
                        .allowing(part.foreign().allowed()),
                    ranges,
                    bounds.forPart(part),
                    false))
        .toList();
  }

  private static LlmAccess.@Nullable Api usualApi(
      @Nullable Selector selector, @Nullable PresetEntry entry) {
    if (entry != null && entry.preset().body() instanceof LlmAccess llm) {
      return llm.api();
    }
    return selector == null ? null : LlmAccess.Api.at(selector.host().host().name());
  }

  /** The calls that the presets read so far can do without. */
  List<Selector> dispensable() {
    return List.copyOf(dispensable);
  }

  @Nullable DenyRule deny(YamlValue item) {
    if (!item.isMap()) {
      HostPattern host = item.parse(RuleReader::host);
      Selector all = host == null ? null : new Selector(host, List.of(), List.of());
      return all == null ? null : new DenyRule(all.toString(), item.location(), all, null);
    }
    YamlMap map = item.map(DENY_KEYS);
    String name = name(map.get("name"));
    Selector selector = selector(map.require("host").parse(RuleReader::host), map);
    String reason = PolicyReader.oneLine(map.get("reason"));
    return selector == null
        ? null
        : new DenyRule(
            requireNonNullElse(name, selector.toString()), item.location(), selector, reason);
  }

  private static @Nullable Selector selector(@Nullable HostPattern host, YamlMap map) {
    for (String key : List.of("methods", "paths")) {
      if (map.get(key).isEmptyList()) {
        map.get(key)
            .problem(
                "an empty \""
                    + key
                    + "\" matches no request (list some, or remove the key to mean all)");
      }
    }
    List<String> methods = map.get("methods").listOf(RuleReader::method);
    List<PathPattern> paths = map.get("paths").listOf(PathPattern::parse);
    return host == null ? null : new Selector(host, methods, paths);
  }

  private static @Nullable HostPattern allowedHost(YamlValue value) {
    HostPattern pattern = value.parse(RuleReader::host);
    refuseMetadata(pattern, value);
    return pattern;
  }

  private static HostPattern host(String text) throws Refused {
    if (text.contains("://")) {
      throw Refused.badRequest(
          "Write the host alone: this is a URL. Drop its scheme, and put its path under \"paths\".");
    }
    return HostPattern.parse(text);
  }

  static void refuseMetadata(@Nullable HostPattern pattern, YamlValue value) {
    InetAddress address = pattern == null ? null : pattern.host().address();
    if (address != null && AddressClass.isMetadata(address)) {
      value.problem(
          pattern
              + " is a link-local or cloud metadata address, which no rule can open (remove the rule)");
    }
  }

  private @Nullable String name(YamlValue value) {
    String name = PolicyReader.oneLine(value);
    Location first = name == null ? null : names.putIfAbsent(name, value.location());
    if (first != null) {
      value.problem(
          "the rule on line " + first.line() + " is also named \"" + name + "\" (rename one)");
    }
    return name;
  }

  private @Nullable Credential credential(YamlValue value) {
    String name = value.text();
    checkDeclared(value, name, declared, "add it under \"credentials\"");
    return name == null ? null : credentials.get(name);
  }

  /** {@code ifNone} is the fix to suggest when the policy declares no credential. */
  static void checkDeclared(
      YamlValue value, @Nullable String name, Set<String> declared, String ifNone) {
    if (name != null && !declared.contains(name)) {
      String mend = declared.isEmpty() ? ifNone : Spelling.hint(name, declared);
      value.problem(
          "credential \"" + PastedSecrets.shown(name) + "\" is not defined (" + mend + ")");
    }
  }

  private static ForeignSetting foreign(YamlValue value, @Nullable Credential credential) {
    ForeignSetting setting = ForeignSetting.read(value);
    for (String place : credential == null ? List.<String>of() : credential.injection().places()) {
      if (setting.allowed().contains(place)) {
        value.problem(
            place
                + " is where the rule's credential goes (remove it from \"allow\", or use \"keep\")");
      }
    }
    return setting;
  }

  private static String method(String text) throws Refused {
    String method = text.toUpperCase(Locale.ROOT);
    if (!METHOD.matcher(method).matches() || method.equals("ALL") || method.equals("ANY")) {
      throw Refused.badRequest("Write a list such as [GET, POST], or remove the key to mean all.");
    }
    if (method.equals("CONNECT")) {
      throw Refused.badRequest(
          "Rules are about the requests inside a CONNECT; list their methods.");
    }
    // Any method may be named, but a typo in a deny rule would leave the real method allowed.
    String meant = USUAL_METHODS.contains(method) ? null : Spelling.closest(method, USUAL_METHODS);
    if (meant != null) {
      throw Refused.badRequest("Did you mean " + meant + "?");
    }
    return method;
  }

  static Cidr privateRange(String text) throws Refused {
    Cidr range = Cidr.parse(text);
    if (AddressClass.forbidsAll(range)) {
      throw Refused.badRequest(
          "No rule can open link-local, cloud metadata, unspecified, multicast, 6to4 or Teredo addresses; remove it.");
    }
    return range;
  }
}

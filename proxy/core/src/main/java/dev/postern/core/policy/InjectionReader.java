package dev.postern.core.policy;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.LaxNames;
import dev.postern.core.net.PathPattern;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.PastedSecrets;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads {@code inject}. An injection comes back null only after a problem was noted. */
final class InjectionReader {
  static final Injection BEARER = Injection.Headers.of("Authorization", "Bearer ", "");
  static final Pattern BASIC_USER = Pattern.compile("[^:\\p{Cc}]+");
  static final String BASIC_USER_PROBLEM =
      "a Basic user name cannot hold a colon (give the name alone)";

  private static final List<String> FORMS =
      List.of("header", "headers", "basic", "query", "path", "sigv4");
  private static final String SECRET = "{secret}";
  private static final Pattern HEADER = Pattern.compile("[A-Za-z0-9!#$%&'*+.^_`|~-]+");
  private static final Pattern QUERY_KEY = Pattern.compile("[A-Za-z0-9._~-]+");
  private static final Pattern PRINTABLE = Pattern.compile("[ -~]+");
  private static final Pattern PATH = Pattern.compile("(?:/[\\w.~:@=+,-]++)++");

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

  private InjectionReader() {}

  static @Nullable Injection read(YamlValue value) {
    String forms =
        "(write bearer, {header: NAME}, {headers: {NAME: \"{field}\"}}, {basic: USER}, {query:"
            + " KEY}, {path: \"/{secret}\"} or {sigv4: ...})";
    if (!value.isMap()) {
      String text = value.text();
      if (text != null && !text.equals("bearer")) {
        value.problem("\"inject\" cannot be \"" + PastedSecrets.shown(text) + "\" " + forms);
      }
      return BEARER;
    }
    YamlMap map = value.map(Stream.concat(FORMS.stream(), Stream.of("format")).toList());
    List<String> given = FORMS.stream().filter(map::has).toList();
    if (given.size() != 1) {
      value.problem("\"inject\" takes exactly one form " + forms);
      return null;
    }
    if (map.has("format") && !map.has("header")) {
      map.get("format").problem("\"format\" goes only with \"header\" (remove it)");
    }
    YamlValue form = map.get(given.get(0));
    return switch (given.get(0)) {
      case "header" -> header(form, map.get("format"));
      case "headers" -> headers(form);
      case "basic" -> basic(form);
      case "query" -> query(form);
      case "path" -> path(form);
      default -> sigV4(form.map("services", "regions", "allowNewKeys"));
    };
  }

  static Injection registry(YamlMap map) {
    List<PathPattern> repositories =
        map.require("repositories").someOf(InjectionReader::repository);
    List<String> actions =
        map.has("actions")
            ? map.get("actions").someOf(word("pull|push|delete", "Write pull, push or delete."))
            : List.of("pull");
    if (actions.contains("push") && !actions.contains("pull")) {
      map.get("actions").problem("a push reads what the registry has already (add pull)");
    }
    return new RegistryAccess(repositories, actions);
  }

  static YamlValue.Parser<String> word(String regex, String mend) {
    return text -> {
      if (!text.matches(regex)) {
        throw Refused.badRequest(mend);
      }
      return text;
    };
  }

  private static PathPattern repository(String text) throws Refused {
    if (!text.matches("[a-z0-9*][a-z0-9._*/-]*")) {
      throw Refused.badRequest("Write it in lower case with no host or tag, as in acme/**.");
    }
    return PathPattern.parse("/" + text);
  }

  private static @Nullable Injection header(YamlValue header, YamlValue formatted) {
    String name = header.text();
    boolean usable = name != null && isUsableHeader(name, header);
    String format = requireNonNullElse(oneLine(formatted, "\"format\""), SECRET);
    int at = format.indexOf(SECRET);
    if (at < 0 || at != format.lastIndexOf(SECRET)) {
      formatted.problem("\"format\" must hold {secret} once (as in \"token {secret}\")");
      return null;
    }
    return name == null || !usable
        ? null
        : Injection.Headers.of(
            name, format.substring(0, at), format.substring(at + SECRET.length()));
  }

  private static @Nullable Injection headers(YamlValue section) {
    List<Injection.Header> headers = new ArrayList<>();
    Map<String, YamlValue> entries = section.entries();
    entries.forEach(
        (name, value) -> {
          String text = oneLine(value, "a header's value");
          if (headers.stream().anyMatch(other -> LaxNames.alike(other.name(), name))) {
            value.problem("a server would take " + name + " for an earlier header (keep one)");
          } else if (isUsableHeader(name, value) && text != null) {
            headers.add(new Injection.Header(name, Template.parse(text)));
          }
        });
    if (headers.size() < entries.size() || !section.isMap()) {
      return null;
    }
    Injection injection = new Injection.Headers(List.copyOf(headers));
    if (injection.shape().fields().isEmpty()) {
      section.problem("no header holds a field of the secret (write one as in \"{api_key}\")");
      return null;
    }
    return injection;
  }

  private static boolean isUsableHeader(String name, YamlValue at) {
    if (!HEADER.matcher(name).matches()) {
      at.problem("this is not a header name (give the name alone, as in x-api-key)");
      return false;
    }
    if (RESERVED_HEADERS.contains(name.toLowerCase(Locale.ROOT))) {
      at.problem("the " + name + " header cannot carry a credential (choose another)");
      return false;
    }
    return true;
  }

  private static @Nullable String oneLine(YamlValue value, String what) {
    return value.matching(
        PRINTABLE, what + " must be one line of ASCII (remove the other characters)");
  }

  private static @Nullable Injection basic(YamlValue value) {
    String user = value.matching(BASIC_USER, BASIC_USER_PROBLEM);
    return user == null ? null : new Injection.Basic(user);
  }

  private static @Nullable Injection query(YamlValue value) {
    String key =
        value.matching(QUERY_KEY, "this is not a query key (use letters, digits and . _ ~ -)");
    return key == null ? null : new Injection.Query(key);
  }

  private static @Nullable Injection path(YamlValue value) {
    return value.parse(
        text -> {
          Template start = Template.parse(text);
          if (start.fields().isEmpty() || !PATH.matcher(start.fill(field -> "x")).matches()) {
            throw Refused.badRequest("Write the path up to the secret, as in /bot{secret}.");
          }
          return new Injection.InPath(start, PathPattern.parse(start.fill(field -> "*") + "/**"));
        });
  }

  private static Injection sigV4(YamlMap map) {
    return new Injection.SigV4(
        map.require("services")
            .someOf(word("[a-z0-9][A-Za-z0-9.-]*", "Write each signing name, such as s3.")),
        map.require("regions")
            .someOf(word("\\*|[a-z0-9][a-z0-9-]*", "Write it as in eu-west-1, or \"*\" for all.")),
        map.get("allowNewKeys")
            .listOf(word("[A-Z][A-Za-z]+", "Write the operation alone, as in AssumeRole.")));
  }
}

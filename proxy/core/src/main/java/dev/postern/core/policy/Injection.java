package dev.postern.core.policy;

import dev.postern.core.net.PathPattern;
import dev.postern.core.net.RequestPath;
import dev.postern.core.refusal.Refused;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** How a request carries a secret. */
public sealed interface Injection
    permits Injection.Headers,
        Injection.Basic,
        Injection.Query,
        Injection.InPath,
        Injection.GitHub,
        Injection.SigV4,
        RegistryAccess {
  List<String> AUTHORIZATION = List.of("header:authorization");

  /** As audit records and {@code foreign} name them, such as {@code header:authorization}. */
  List<String> places();

  /** For a person, after "in". */
  String describe();

  default Shape shape() {
    return Shape.VALUE;
  }

  /** The user's name, if the secret can go as a Basic password. */
  default @Nullable String basicUser() {
    return null;
  }

  /** Variables that the service's tools need before they will start. */
  default List<String> placeholderEnv() {
    return List.of();
  }

  /** Why the credential may not go with this request; null if it may. */
  default @Nullable Refused objection(Request request) {
    return null;
  }

  /** Whether this refuses nothing that {@code earlier} let pass, beyond its objections. */
  default boolean isAsWideAs(Injection earlier) {
    return true;
  }

  record Header(String name, Template value) {
    public String place() {
      return "header:" + name.toLowerCase(Locale.ROOT);
    }
  }

  record Headers(List<Header> headers) implements Injection {
    /** One header, with text on each side of the secret. */
    public static Headers of(String name, String prefix, String suffix) {
      Template value = new Template(List.of(prefix, suffix), List.of(Shape.SECRET));
      return new Headers(List.of(new Header(name, value)));
    }

    @Override
    public List<String> places() {
      return headers.stream().map(Header::place).toList();
    }

    @Override
    public String describe() {
      return headers.stream()
          .map(Header::name)
          .collect(
              Collectors.joining(" and ", "the ", headers.size() > 1 ? " headers" : " header"));
    }

    @Override
    public Shape shape() {
      return Shape.named(headers.stream().flatMap(one -> one.value().fields().stream()).toList());
    }
  }

  /** The secret is the password. */
  record Basic(String user) implements Injection {
    @Override
    public List<String> places() {
      return AUTHORIZATION;
    }

    @Override
    public String describe() {
      return "the Authorization header, as the Basic password";
    }

    @Override
    public String basicUser() {
      return user;
    }
  }

  record Query(String key) implements Injection {
    public String place() {
      return "query:" + key.toLowerCase(Locale.ROOT);
    }

    @Override
    public List<String> places() {
      return List.of(place());
    }

    @Override
    public String describe() {
      return "the query parameter " + key;
    }
  }

  /**
   * The start of the path, where the client sends the placeholder for each field.
   *
   * @param anyKey matches every path that has something in the fields' places
   */
  record InPath(Template start, PathPattern anyKey) implements Injection {
    public static final String PLACE = "path";

    /** What follows the placeholders in a target; null if the target does not start with them. */
    public @Nullable String rest(String target) {
      String expected = start.fill(field -> Credential.PLACEHOLDER);
      String rest = target.startsWith(expected) ? target.substring(expected.length()) : null;
      return rest != null && (rest.isEmpty() || "/?".indexOf(rest.charAt(0)) >= 0) ? rest : null;
    }

    /** Whether some server could find another key than the placeholder in this target. */
    boolean holdsForeignKey(String target) {
      try {
        RequestPath path = RequestPath.parse(target);
        return rest(target) == null ? anyKey.matchesAnyReading(path) : path.hasDotSegments();
      } catch (Refused unreadable) {
        return true;
      }
    }

    @Override
    public List<String> places() {
      return List.of(PLACE);
    }

    @Override
    public String describe() {
      return "the path, where it starts with " + start.fill(field -> Credential.PLACEHOLDER);
    }

    @Override
    public Shape shape() {
      return Shape.named(start.fields());
    }
  }

  /** GitHub takes a token as a bearer on its API, but git's requests only with a Basic login. */
  record GitHub() implements Injection {
    @Override
    public List<String> places() {
      return AUTHORIZATION;
    }

    @Override
    public String describe() {
      return "the Authorization header, as a bearer token or, for git, the Basic password";
    }

    @Override
    public String basicUser() {
      return "x-access-token";
    }
  }

  /**
   * An AWS signature.
   *
   * @param regions may hold {@code *}
   * @param allowNewKeys the operations that may pass although they hand out a key
   */
  record SigV4(List<String> services, List<String> regions, List<String> allowNewKeys)
      implements Injection {
    public boolean allowsRegion(String region) {
      return regions.contains(region) || regions.contains("*");
    }

    @Override
    public List<String> places() {
      return List.of("header:authorization", "header:x-amz-security-token");
    }

    @Override
    public String describe() {
      return "a SigV4 signature for %s in %s"
          .formatted(String.join(", ", services), String.join(", ", regions));
    }

    @Override
    public Shape shape() {
      return Shape.AWS_KEYS;
    }

    @Override
    public List<String> placeholderEnv() {
      return List.of("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY");
    }

    @Override
    public boolean isAsWideAs(Injection earlier) {
      return earlier instanceof SigV4 old
          && services.containsAll(old.services)
          && old.regions.stream().allMatch(this::allowsRegion)
          && allowNewKeys.containsAll(old.allowNewKeys);
    }
  }
}

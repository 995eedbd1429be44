package dev.postern.core.policy;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.LaxNames;
import dev.postern.core.net.QueryString;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * What happens to the keys that one request brings. It follows the host: otherwise any rule without
 * a credential would let the agent act there in another's account.
 *
 * @param allowed places that are not looked at
 * @param injections where the host's credentials go, which is where it takes keys
 */
public record ForeignGuard(Foreign mode, Set<String> allowed, List<Injection> injections) {
  private static final List<String> PARAMETERS =
      List.of(
          "access_token",
          "api_key",
          "apikey",
          "auth_token",
          "bearer_token",
          "client_secret",
          "job_token",
          "key",
          "oauth_token",
          "private_token",
          "subscription-key",
          "token");

  /** These name the key of a presigned AWS URL, which means nothing without it. */
  private static final List<String> PRESIGNED = List.of("x-amz-credential", "awsaccesskeyid");

  /** Many services take a key under these names, and many others an ordinary argument. */
  private static final Set<String> AMBIGUOUS = Set.of("query:key", "query:token");

  /**
   * Null if nothing is guarded. A rule with no credential and no mode of its own gets the strictest
   * setting among the host's rules that have a credential.
   */
  static @Nullable ForeignGuard of(@Nullable Rule rule, int port, List<Rule> credentialRules) {
    ForeignSetting own = rule == null ? ForeignSetting.UNSET : rule.foreignSetting();
    List<Injection> injections = new ArrayList<>(credentialRules.size());
    Foreign strictest = Foreign.KEEP;
    Set<String> allowedByAll = null;
    for (Rule other : credentialRules) {
      Credential credential = other.credential();
      if (credential != null && other.selector().allowsPort(port)) {
        injections.add(credential.injection());
        strictest = other.foreign().compareTo(strictest) > 0 ? other.foreign() : strictest;
        allowedByAll = common(allowedByAll, other.foreignSetting().allowed());
      }
    }
    if (own.mode() != null || (rule != null && rule.credential() != null)) {
      return new ForeignGuard(
          requireNonNullElse(own.mode(), Foreign.STRIP), own.allowed(), injections);
    }
    return allowedByAll == null
        ? null
        : new ForeignGuard(strictest, own.allowing(allowedByAll).allowed(), injections);
  }

  /** Whether removing what stands in this place could turn the request into another. */
  private boolean isAmbiguous(String place) {
    return PRESIGNED.contains(place.replace("query:", ""))
        || (AMBIGUOUS.contains(place)
            && injections.stream().noneMatch(injection -> injection.places().contains(place)));
  }

  /** Whether a key in this place is acted on. Null is a name that is no place for a key. */
  public boolean guards(@Nullable String place) {
    return place != null && !allowed.contains(place);
  }

  /** The keys in a target. An empty value or the bare placeholder is no key. */
  public BroughtKeys keysIn(String target) {
    Set<String> places = new TreeSet<>();
    boolean entangled = false;
    for (QueryString.Parameter parameter : QueryString.parameters(target)) {
      String place = placeOf(parameter.name());
      if (place != null && !parameter.value().isEmpty()) {
        boolean stuck = !parameter.certain() && guards(place);
        entangled |= stuck;
        if (stuck || !(parameter.value() + "/").startsWith(Credential.PLACEHOLDER + "/")) {
          places.add(place);
        }
      }
    }
    for (Injection own : injections) {
      if (own instanceof Injection.InPath path && path.holdsForeignKey(target)) {
        places.add(Injection.InPath.PLACE);
        entangled |= guards(Injection.InPath.PLACE);
      }
    }
    return places.isEmpty() ? BroughtKeys.NONE : new BroughtKeys(List.copyOf(places), entangled);
  }

  /** Placeholders go too. An empty parameter stays. */
  public String withoutKeys(String target) {
    return QueryString.without(target, (name, value) -> !value.isEmpty() && guards(placeOf(name)));
  }

  List<String> notAllowed(List<String> places) {
    return places.isEmpty() ? places : places.stream().filter(this::guards).toList();
  }

  /** What cannot be removed without changing the request is refused instead. */
  Foreign actionFor(List<String> places, boolean entangled) {
    return mode == Foreign.STRIP && (entangled || places.stream().anyMatch(this::isAmbiguous))
        ? Foreign.DENY
        : mode;
  }

  /** Why a request with keys in these places is refused, and what would let it pass. */
  String explain(@Nullable Rule rule, List<String> places) {
    for (Injection own : injections) {
      if (own instanceof Injection.InPath && places.contains(Injection.InPath.PLACE)) {
        return "The path may hold a key for another account. The policy's key goes in %s. Other such paths need a rule with \"foreign: {allow: [path]}\"."
            .formatted(own.describe());
      }
    }
    String whose = rule == null ? "a rule for it" : "rule \"" + rule.name() + "\"";
    List<String> queries = places.stream().filter(place -> !place.startsWith("header:")).toList();
    String mend =
        queries.isEmpty()
            ? ""
            : " If that is an ordinary parameter, %s needs \"foreign: {allow: [%s]}\"."
                .formatted(whose, String.join(", ", queries));
    return mode == Foreign.DENY
        ? "This host takes no credential but the policy's own. Send the request without %s.%s"
            .formatted(String.join(", ", places), mend)
        : "%s may be a key for another account, and removing it could change the request.%s"
            .formatted(String.join(", ", queries), mend);
  }

  private @Nullable String placeOf(String parameter) {
    for (Injection own : injections) {
      if (own instanceof Injection.Query query && LaxNames.alike(parameter, query.key())) {
        return query.place();
      }
      for (String name : own instanceof Injection.SigV4 ? PRESIGNED : List.<String>of()) {
        if (LaxNames.alike(parameter, name)) {
          return "query:" + name;
        }
      }
    }
    for (String name : PARAMETERS) {
      if (LaxNames.alike(parameter, name)) {
        return "query:" + name;
      }
    }
    return null;
  }

  private static Set<String> common(@Nullable Set<String> some, Set<String> others) {
    if (some == null || others.isEmpty()) {
      return others;
    }
    Set<String> both = new HashSet<>(some);
    both.retainAll(others);
    return both;
  }
}

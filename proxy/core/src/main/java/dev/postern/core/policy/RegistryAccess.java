package dev.postern.core.policy;

import dev.postern.core.net.PathPattern;
import dev.postern.core.net.RequestPath;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What a container registry's login may be used for, by the paths of the OCI distribution API. */
public record RegistryAccess(List<PathPattern> repositories, List<String> actions)
    implements Injection {
  private static final String NAME = "[a-z0-9][a-z0-9._/-]{0,254}";
  private static final Pattern REPOSITORY = Pattern.compile(NAME);
  private static final Pattern ENDPOINT =
      Pattern.compile(
          "/v2/(?<name>"
              + NAME
              + ")/(?:(?<upload>blobs/uploads?(?:/[\\w.=-]*+)?)|tags/list"
              + "|(?:manifests|blobs|referrers)/(?:[\\w.:+=-]|%3[Aa])++)");

  /** The token scope that a request needs. The version check, {@code /v2/}, needs none. */
  public List<String> scopes(String method, String path) throws Refused {
    boolean reads = method.equals("GET") || method.equals("HEAD");
    if (reads && (path.equals("/v2/") || path.equals("/v2"))) {
      return List.of();
    }
    Matcher endpoint = ENDPOINT.matcher(path);
    if (!endpoint.matches()) {
      throw refusal("is only for a repository's manifests, blobs and tags");
    }
    boolean upload = endpoint.group("upload") != null;
    String action = upload ? "push" : reads ? "pull" : method.equals("DELETE") ? "delete" : "push";
    return List.of(scope(endpoint.group("name"), action));
  }

  public String scope(String repository, String action) throws Refused {
    if (!actions.contains(action) || !lists(repository)) {
      throw refusal("may only " + summary());
    }
    // A push reads what is there already.
    return "repository:" + repository + ":" + (action.equals("push") ? "pull,push" : action);
  }

  @Override
  public @Nullable Refused objection(Request request) {
    if (request.rerouted() || !request.overrideMethods().isEmpty()) {
      return refusal("is not for a request that overrides its method or its path");
    }
    if (request.path().hasDotSegments()) {
      return refusal("is not for a path with a dot segment");
    }
    try {
      scopes(request.method(), request.path().raw());
      return null;
    } catch (Refused objection) {
      return objection;
    }
  }

  @Override
  public List<String> places() {
    return AUTHORIZATION;
  }

  @Override
  public String describe() {
    return "the Authorization header, to " + summary();
  }

  private boolean lists(String repository) throws Refused {
    if (!REPOSITORY.matcher(repository).matches()) {
      return false;
    }
    RequestPath path = RequestPath.parse("/" + repository);
    return !path.hasDotSegments()
        && repositories.stream().anyMatch(pattern -> pattern.matchesAsSent(path));
  }

  private String summary() {
    return String.join(" and ", actions)
        + repositories.stream()
            .map(pattern -> pattern.toString().substring(1))
            .collect(Collectors.joining(", ", " ", ""));
  }

  private static Refused refusal(String what) {
    return new Refused(Reason.OPERATION_NOT_ALLOWED, "The registry's credential " + what + ".");
  }
}

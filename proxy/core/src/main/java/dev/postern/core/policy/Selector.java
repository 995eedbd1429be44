package dev.postern.core.policy;

import dev.postern.core.net.PathPattern;
import dev.postern.core.net.RequestPath;
import java.util.List;
import java.util.Set;

/**
 * The requests that a rule is about. Allowing reads it narrowly and denying widely. The host is
 * matched by {@link HostIndex}.
 *
 * @param methods in upper case; empty for all
 * @param paths empty for all
 */
public record Selector(HostPattern host, List<String> methods, List<PathPattern> paths) {
  public Selector {
    paths = IndexedPaths.of(paths);
  }

  /** Those of its paths that may match, under any reading. */
  List<PathPattern> pathsNear(RequestPath path) {
    return paths instanceof IndexedPaths indexed ? indexed.candidates(path) : paths;
  }

  /** But for the host, which is the caller's to match. */
  public boolean allows(Request request) {
    return allowsMethod(request.method()) && allowsPath(request.path());
  }

  boolean isWholeHost() {
    return methods.isEmpty() && paths.isEmpty();
  }

  boolean allowsPort(int port) {
    return host.port() == 0 ? port == 443 || port == 80 : host.port() == port;
  }

  boolean deniesPort(int port) {
    return host.port() == 0 || host.port() == port;
  }

  boolean allowsMethod(String method) {
    return methods.isEmpty() || methods.contains(method);
  }

  boolean deniesMethod(String method) {
    for (String denied : methods) {
      if (denied.equalsIgnoreCase(method)) {
        return true;
      }
    }
    return methods.isEmpty();
  }

  boolean allowsPath(RequestPath path) {
    for (PathPattern pattern : pathsNear(path)) {
      if (pattern.matchesEveryReading(path)) {
        return true;
      }
    }
    return paths.isEmpty();
  }

  boolean deniesPath(RequestPath path) {
    for (PathPattern pattern : pathsNear(path)) {
      if (pattern.matchesAnyReading(path)) {
        return true;
      }
    }
    return paths.isEmpty();
  }

  /** The name of a rule that has none. It stays the same when other rules come and go. */
  @Override
  public String toString() {
    return host
        + (methods.isEmpty() ? "" : " " + String.join(",", methods))
        + (paths.isEmpty() ? "" : " " + paths.get(0))
        + (paths.size() > 1 ? " +" + (paths.size() - 1) : "");
  }

  /** Whether some server could take the request for one that this is about. */
  boolean denies(Request request, Set<String> asMethods) {
    if (deniesPort(request.authority().port())) {
      for (String method : asMethods) {
        if (deniesMethod(method)) {
          return deniesPath(request.path());
        }
      }
    }
    return false;
  }
}

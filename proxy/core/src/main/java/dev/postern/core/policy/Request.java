package dev.postern.core.policy;

import dev.postern.core.net.Authority;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Refused;
import java.util.List;
import java.util.stream.Stream;

/**
 * All that a policy sees of a request.
 *
 * @param overrideMethods the values of its method overrides, as sent
 * @param rerouted whether it has a header such as {@code X-Original-URL}
 */
public record Request(
    Scheme scheme,
    Authority authority,
    String method,
    RequestPath path,
    List<String> overrideMethods,
    boolean rerouted) {
  public Request overriddenBy(List<String> more) {
    List<String> all = Stream.concat(overrideMethods.stream(), more.stream()).toList();
    return new Request(scheme, authority, method, path, all, rerouted);
  }

  /** What a client sends for this URL: no fragment, and spaces and Unicode percent-encoded. */
  public static Request of(String method, String url) throws Refused {
    return Urls.facts(method, url).request();
  }

  /**
   * Whether these are a method and an http or https URL at all. The proxy may still refuse them.
   */
  public static boolean isWellFormed(String method, String url) {
    return Urls.isWellFormed(method, url);
  }
}

package dev.postern.core.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Authority;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import java.net.URI;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;

/** Policies and requests from text. */
public final class Policies {
  private Policies() {}

  public static Policy policy(String body) throws Misconfigured {
    return PolicyReader.read(
        Path.of("p.yaml"), ("version: 1\n" + body).getBytes(UTF_8), new HashMap<>());
  }

  public static PolicySet only(String body) throws Misconfigured {
    return PolicySet.of(List.of(policy(body)));
  }

  static Decision decide(
      Policy policy, String method, String url, boolean rerouted, String... overrides)
      throws Refused {
    URI uri = URI.create(url);
    Scheme scheme = url.startsWith("https") ? Scheme.HTTPS : Scheme.HTTP;
    Authority authority = Authority.parse(uri.getRawAuthority(), scheme.defaultPort());
    return Authorizer.authorize(
        policy,
        RequestFacts.of(
            new Request(
                scheme,
                authority,
                method,
                RequestPath.parse(uri.getRawPath()),
                List.of(overrides),
                rerouted)),
        Instant.EPOCH);
  }

  /** The allowing rule's name, the refusal's reason, or {@code would_deny}. */
  static String outcome(Decision decision) {
    if (decision.refusal() == null) {
      return decision.ruleName();
    }
    return decision.isDenied() ? decision.refusal().reason().code() : "would_deny";
  }
}

package dev.postern.tools.policy.lint;

import dev.postern.core.net.AddressClass;
import dev.postern.core.net.Cidr;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.GitAccess;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import java.net.InetAddress;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the proxy would do with a method and a URL: the policy's decision, then those later refusals
 * that need no network and no body.
 *
 * @param request null if the proxy would find it malformed
 */
record Outcome(@Nullable Request request, Decision decision) {
  static Outcome of(Policy policy, String method, String url, Instant now) {
    Request request;
    try {
      request = Request.of(method, url);
    } catch (Refused malformed) {
      return new Outcome(null, new Decision.Deny(malformed, null, null));
    }
    Outcome decided = new Outcome(request, policy.decide(request, now));
    Refused later =
        decided.decision instanceof Decision.Deny
            ? null
            : laterRefusal(request, url, decided.granted());
    return later == null
        ? decided
        : new Outcome(request, new Decision.Deny(later, decided.rule(), decided.location()));
  }

  /** As in audit records. */
  String verdict() {
    if (decision instanceof Decision.WouldDeny) {
      return "would_deny";
    }
    return granted() == null ? "deny" : "allow";
  }

  @Nullable Rule granted() {
    return decision instanceof Decision.Allow allow ? allow.rule() : null;
  }

  @Nullable Credential credential() {
    Rule rule = granted();
    return rule == null ? null : rule.credential();
  }

  @Nullable Refused refusal() {
    if (decision instanceof Decision.WouldDeny would) {
      return would.refusal();
    }
    return decision instanceof Decision.Deny deny ? deny.refusal() : null;
  }

  @Nullable String rule() {
    if (decision instanceof Decision.Allow allow) {
      return allow.rule().name();
    }
    return decision instanceof Decision.Deny deny ? deny.rule() : null;
  }

  @Nullable Location location() {
    if (decision instanceof Decision.Allow allow) {
      return allow.rule().location();
    }
    return decision instanceof Decision.Deny deny ? deny.location() : null;
  }

  private static @Nullable Refused laterRefusal(Request request, String url, @Nullable Rule rule) {
    GitAccess git = rule == null ? null : rule.bounds().git();
    if (git != null
        && git.isFetchOnly()
        && GitAccess.namesPush(url.replaceFirst("(?s)^.*?//[^/?#]*([^#]*).*", "$1"))) {
      return new Refused(Reason.GIT_REF_NOT_ALLOWED, "The rule " + git.describe() + ".");
    }
    InetAddress literal = request.authority().host().address();
    return literal == null
        ? null
        : addressRefusal(
            AddressClass.unwrap(literal), rule == null ? List.of() : rule.privateRanges());
  }

  private static @Nullable Refused addressRefusal(InetAddress address, List<Cidr> opened) {
    AddressClass kind = AddressClass.of(address);
    if (kind == AddressClass.FORBIDDEN) {
      return new Refused(Reason.PRIVATE_ADDRESS, "No rule can open this address.");
    }
    if (kind == AddressClass.PRIVATE
        && opened.stream().noneMatch(range -> range.contains(address))) {
      return new Refused(
          Reason.PRIVATE_ADDRESS,
          "The address is private, and its rule does not list it under \"private\".");
    }
    return null;
  }
}

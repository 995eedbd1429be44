package dev.postern.tools.policy.advice;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.Authority;
import dev.postern.core.policy.Bounds;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Foreign;
import dev.postern.core.policy.ForeignGuard;
import dev.postern.core.policy.GitAccess;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Reason;
import dev.postern.tools.audit.review.Entry;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One record against one policy. A record tells how its request ended, which can be long after the
 * decision, so the decision is first worked out from it.
 */
sealed interface Comparison {
  record Same() implements Comparison {}

  /** {@code why} is one of a fixed few. */
  record Unknown(String why) implements Comparison {}

  record Changed(Replay.Kind kind, String was, String now) implements Comparison {}

  String TEMPLATE_RULE = "postern/allow ";

  Set<Reason> BEFORE_DECIDING =
      Set.of(Reason.BAD_REQUEST, Reason.AUTHORITY_MISMATCH, Reason.UNKNOWN_CLIENT);

  Set<Reason> BY_DECIDING =
      Set.of(
          Reason.HOST_NOT_ALLOWED,
          Reason.METHOD_NOT_ALLOWED,
          Reason.PATH_NOT_ALLOWED,
          Reason.DENIED_BY_RULE,
          Reason.RULE_EXPIRED,
          Reason.CLEARTEXT_CREDENTIAL);

  /** Those that a method-override or re-routing header can cause. */
  Set<Reason> BY_HEADERS =
      Set.of(
          Reason.METHOD_NOT_ALLOWED,
          Reason.PATH_NOT_ALLOWED,
          Reason.DENIED_BY_RULE,
          Reason.GIT_REF_NOT_ALLOWED);

  /** {@code wroteIt}: the record was written under this very file. */
  static Comparison of(Entry entry, Policy policy, Instant when, boolean wroteIt) {
    Reason reason = Requests.reason(entry);
    boolean denied = entry.decision().equals("deny");
    if (reason != null && BEFORE_DECIDING.contains(reason) && entry.rule() == null) {
      return new Unknown("malformed, or from an unknown client");
    }
    Authority target = Requests.connectTarget(entry);
    Rule tunnel = target == null ? null : policy.tunnelTo(target, when);
    if (target != null
        && (entry.tunnel() || (tunnel != null && !entry.decision().equals("allow")))) {
      return ofTunnel(entry, reason, tunnel);
    }
    Request request = Requests.of(entry);
    if (request == null) {
      return new Unknown(Requests.whyNot(entry));
    }
    if (reason == null && !entry.decision().equals("allow")) {
      return new Unknown("its decision or reason is unknown to this version");
    }
    boolean wentOut = entry.credential() != null || requireNonNullElse(entry.status(), 403) != 403;
    if (denied && wentOut && reason != null && BY_DECIDING.contains(reason)) {
      return new Unknown("a reload ended it");
    }
    String rule = requireNonNullElse(entry.rule(), "");
    List<String> templateHosts =
        rule.startsWith(TEMPLATE_RULE)
            ? List.of(rule.substring(TEMPLATE_RULE.length()))
            : List.of();
    Decision decision = policy.decide(request, when, templateHosts);
    ForeignGuard guard =
        policy.foreignGuard(
            decision instanceof Decision.Allow allow ? allow.rule() : null, request.authority());
    Foreign foreign = guard == null ? null : guard.actionFor(entry.foreign());
    Comparison result =
        denied && reason != null && reason.fault() != Reason.Fault.REQUEST
            ? afterRefusal(entry, reason, decision, foreign)
            : afterPassing(entry, decision, foreign);
    boolean hidden = wroteIt && reason != null && BY_HEADERS.contains(reason);
    return hidden
            && result instanceof Changed changed
            && !changed.now().endsWith(Reason.RULE_EXPIRED.code())
        ? new Unknown("a header decided it, and headers are not recorded")
        : result;
  }

  /** A tunnel, or a CONNECT that showed no request and would now be one. */
  private static Comparison ofTunnel(Entry entry, @Nullable Reason reason, @Nullable Rule rule) {
    boolean refused = entry.decision().equals("deny");
    if (!entry.tunnel()) {
      return refused || entry.decision().equals("would_deny")
          ? new Changed(
              Replay.Kind.NEWLY_ALLOWED,
              refused && reason != null ? "deny " + reason.code() : entry.decision(),
              "tunnel")
          : new Unknown(Requests.whyNot(entry));
    }
    if (refused && reason == Reason.HOST_NOT_ALLOWED) {
      return new Unknown("a reload ended it");
    }
    if (refused && reason != null && reason.fault() != Reason.Fault.REQUEST) {
      if (rule != null) {
        return afterRefusal(entry, reason, new Decision.Allow(rule), null);
      }
      if (reason != Reason.RATE_LIMITED) {
        return new Same();
      }
    }
    if (rule == null) {
      return new Changed(Replay.Kind.NEWLY_DENIED, "tunnel", "no tunnel");
    }
    Reason refusal = refusal(entry, rule, null);
    return refusal == null
        ? new Same()
        : new Changed(Replay.Kind.NEWLY_DENIED, "tunnel", "deny " + refusal.code());
  }

  private static Comparison afterRefusal(
      Entry entry, Reason reason, Decision decision, @Nullable Foreign foreign) {
    String was = "deny " + reason.code();
    if (decision instanceof Decision.Deny deny) {
      // A request that was told to wait would have passed later.
      return reason == Reason.RATE_LIMITED
          ? new Changed(Replay.Kind.NEWLY_DENIED, was, "deny " + deny.refusal().reason().code())
          : new Same();
    }
    Rule rule = decision instanceof Decision.Allow allow ? allow.rule() : null;
    Bounds bounds = rule == null ? Bounds.NONE : rule.bounds();
    if (refusal(entry, rule, foreign) != null
        || reason == Reason.UNKNOWN_CLIENT
        || (reason == Reason.PRIVATE_ADDRESS && (rule == null || rule.privateRanges().isEmpty()))) {
      return new Same();
    }
    if ((reason == Reason.PRIVATE_ADDRESS && entry.rule() != null)
        || (reason == Reason.RATE_LIMITED && bounds.rate() != null)
        || (reason == Reason.UPLOAD_TOO_LARGE && bounds.maxUpload() != null)
        || (reason == Reason.GIT_REF_NOT_ALLOWED && bounds.git() != null)) {
      return new Unknown(reason.code() + " may or may not hold under its new rule");
    }
    return new Changed(
        Replay.Kind.NEWLY_ALLOWED,
        was,
        rule == null ? "would_deny" : allowed(credential(rule, foreign)));
  }

  /** What passed with no rule did so in audit mode, whatever became of it later. */
  private static Comparison afterPassing(
      Entry entry, Decision decision, @Nullable Foreign foreign) {
    boolean hadRule = entry.rule() != null || entry.decision().equals("allow");
    String was = hadRule ? allowed(entry.credential()) : "would_deny";
    if (decision instanceof Decision.Deny deny) {
      return new Changed(Replay.Kind.NEWLY_DENIED, was, "deny " + deny.refusal().reason().code());
    }
    if (!(decision instanceof Decision.Allow allow)) {
      return hadRule ? new Changed(Replay.Kind.NEWLY_DENIED, was, "would_deny") : new Same();
    }
    Reason refusal = refusal(entry, allow.rule(), foreign);
    if (refusal != null) {
      return new Changed(Replay.Kind.NEWLY_DENIED, was, "deny " + refusal.code());
    }
    String credential = credential(allow.rule(), foreign);
    if (!hadRule) {
      return new Changed(Replay.Kind.NEWLY_ALLOWED, was, allowed(credential));
    }
    if (Objects.equals(credential, entry.credential())) {
      return new Same();
    }
    // A credential is recorded only once the address has been vetted.
    boolean answered = entry.decision().equals("allow") && entry.status() != null;
    return entry.credential() == null && !answered
        ? new Unknown("it ended before its credential could be recorded")
        : new Changed(Replay.Kind.CREDENTIAL_CHANGED, was, allowed(credential));
  }

  /** What the rule would refuse after matching, as far as the record shows. */
  private static @Nullable Reason refusal(
      Entry entry, @Nullable Rule rule, @Nullable Foreign foreign) {
    if (foreign == Foreign.DENY) {
      return Reason.FOREIGN_CREDENTIAL;
    }
    if (rule == null) {
      return null;
    }
    GitAccess git = rule.bounds().git();
    if (git != null && entry.refs().stream().anyMatch(ref -> !git.allows(ref))) {
      return Reason.GIT_REF_NOT_ALLOWED;
    }
    Long limit = rule.bounds().maxUpload();
    return limit != null && entry.bytesUp() > limit ? Reason.UPLOAD_TOO_LARGE : null;
  }

  private static @Nullable String credential(Rule rule, @Nullable Foreign foreign) {
    Credential credential = rule.credential();
    return credential == null || foreign == Foreign.KEEP ? null : credential.name();
  }

  private static String allowed(@Nullable String credential) {
    return credential == null ? "allow" : "allow with " + credential;
  }
}

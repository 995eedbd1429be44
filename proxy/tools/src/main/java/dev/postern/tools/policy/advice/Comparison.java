package dev.postern.tools.policy.advice;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.Authority;
import dev.postern.core.operation.BodyRule;
import dev.postern.core.operation.LlmAccess;
import dev.postern.core.operation.Operation;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Bounds;
import dev.postern.core.policy.BroughtKeys;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PushShape;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.RequestFacts;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.tools.audit.review.Entry;
import dev.postern.tools.policy.advice.Replay.Kind;
import java.time.Instant;
import java.util.List;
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

  record Changed(Kind kind, String was, String now) implements Comparison {}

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
    if (target != null) {
      Decision tunnel = Authorizer.reauthorizeTunnel(policy, target, entry.bytesUp(), when);
      if (entry.tunnel() || (tunnel.isTunnel() && !entry.decision().equals("allow"))) {
        return ofTunnel(entry, reason, tunnel);
      }
    }
    Request request = Requests.of(entry);
    if (request == null) {
      return new Unknown(Requests.whyNot(entry));
    }
    if (entry.grant() != null) {
      return new Unknown("a grant decided it");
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
    BroughtKeys keys = new BroughtKeys(entry.foreign(), false);
    RequestFacts facts =
        new RequestFacts(
            request,
            templateHosts,
            null,
            guard -> keys,
            () -> PushShape.NONE,
            entry.refs(),
            List.of(),
            entry.bytesUp());
    Decision decision = Authorizer.authorize(policy, facts, when);
    BodyRule body = decision.bounds().body();
    if (body != null && !decision.isDenied()) {
      List<Operation> asked = Requests.operations(entry);
      List<Operation> known = asked.stream().filter(one -> !body.needsUnrecorded(one)).toList();
      decision = Authorizer.authorize(policy, facts.asking(known), when);
      boolean unread = asked.isEmpty() && (entry.bytesUp() > 0 || denied);
      if (!decision.isDenied() && (unread || entry.truncated() || known.size() < asked.size())) {
        // The rule that wrote the record has judged all of the request.
        return wroteIt ? new Same() : new Unknown("the log does not hold all that its rule reads");
      }
    }
    Comparison result =
        denied && reason != null && reason.fault() != Reason.Fault.REQUEST
            ? afterRefusal(entry, reason, decision)
            : afterPassing(entry, decision);
    boolean hidden = wroteIt && reason != null && BY_HEADERS.contains(reason);
    return hidden
            && result instanceof Changed changed
            && !changed.now().endsWith(Reason.RULE_EXPIRED.code())
        ? new Unknown("a header or a method override decided it, and neither is recorded")
        : result;
  }

  /** A tunnel, or a CONNECT that showed no request and would now be one. */
  private static Comparison ofTunnel(Entry entry, @Nullable Reason reason, Decision decision) {
    boolean refused = entry.decision().equals("deny");
    if (!entry.tunnel()) {
      return refused || entry.decision().equals("would_deny")
          ? new Changed(
              Kind.NEWLY_ALLOWED,
              refused && reason != null ? "deny " + reason.code() : entry.decision(),
              "tunnel")
          : new Unknown(Requests.whyNot(entry));
    }
    if (refused && reason == Reason.HOST_NOT_ALLOWED) {
      return new Unknown("a reload ended it");
    }
    boolean tooLarge = outcome(decision).endsWith(Reason.UPLOAD_TOO_LARGE.code());
    boolean hasRule = decision.isTunnel() || tooLarge;
    if (refused && reason != null && reason.fault() != Reason.Fault.REQUEST) {
      if (hasRule) {
        return afterRefusal(entry, reason, decision);
      }
      if (reason != Reason.RATE_LIMITED) {
        return new Same();
      }
    }
    return decision.isTunnel()
        ? new Same()
        : new Changed(Kind.NEWLY_DENIED, "tunnel", hasRule ? outcome(decision) : "no tunnel");
  }

  private static Comparison afterRefusal(Entry entry, Reason reason, Decision decision) {
    String was = "deny " + reason.code();
    if (decision.isDenied()) {
      // A request that was told to wait would have passed later.
      return reason == Reason.RATE_LIMITED
          ? new Changed(Kind.NEWLY_DENIED, was, outcome(decision))
          : new Same();
    }
    Bounds bounds = decision.bounds();
    boolean unanswered = reason == Reason.APPROVAL_PENDING || reason == Reason.APPROVAL_REJECTED;
    if (reason == Reason.UNKNOWN_CLIENT
        || (unanswered && bounds.mayAsk())
        || (reason == Reason.PRIVATE_ADDRESS && decision.privateRanges().isEmpty())) {
      return new Same();
    }
    if ((reason == Reason.PRIVATE_ADDRESS && entry.rule() != null)
        || (reason == Reason.RATE_LIMITED && (bounds.rate() != null || bounds.mayAsk()))
        || (reason == Reason.UPLOAD_TOO_LARGE && bounds.maxUpload() != null)
        || (reason == Reason.GIT_REF_NOT_ALLOWED && bounds.git() != null)
        || (reason == Reason.BUDGET_EXHAUSTED
            && bounds.body() instanceof LlmAccess llm
            && llm.budget() != null)
        || (reason == Reason.OPERATION_NOT_ALLOWED
            && decision.credential() != null
            && entry.operations().isEmpty()
            && entry.model() == null)) {
      return new Unknown(reason.code() + " may or may not hold under its new rule");
    }
    return new Changed(Kind.NEWLY_ALLOWED, was, outcome(decision));
  }

  /** What passed with no rule did so in audit mode, whatever became of it later. */
  private static Comparison afterPassing(Entry entry, Decision decision) {
    boolean hadRule = entry.rule() != null || entry.decision().equals("allow");
    String was = hadRule ? allowed(entry.credential()) : "would_deny";
    if (decision.isDenied()) {
      return new Changed(Kind.NEWLY_DENIED, was, outcome(decision));
    }
    if (decision.granted() == null) {
      return hadRule ? new Changed(Kind.NEWLY_DENIED, was, outcome(decision)) : new Same();
    }
    if (!hadRule) {
      return new Changed(Kind.NEWLY_ALLOWED, was, outcome(decision));
    }
    if (was.equals(outcome(decision))) {
      return new Same();
    }
    // A credential is recorded only once the address has been vetted.
    boolean answered = entry.decision().equals("allow") && entry.status() != null;
    return entry.credential() == null && !answered
        ? new Unknown("it ended before its credential could be recorded")
        : new Changed(Kind.CREDENTIAL_CHANGED, was, outcome(decision));
  }

  private static String outcome(Decision decision) {
    Refused refusal = decision.refusal();
    if (refusal != null) {
      return decision.isDenied() ? "deny " + refusal.reason().code() : "would_deny";
    }
    Credential credential = decision.credential();
    return allowed(credential == null ? null : credential.name());
  }

  private static String allowed(@Nullable String credential) {
    return credential == null ? "allow" : "allow with " + credential;
  }
}

package dev.postern.core.policy;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.PrivateAddresses;
import dev.postern.core.operation.BodyRule;
import dev.postern.core.operation.LlmAccess;
import dev.postern.core.operation.Operation;
import dev.postern.core.operation.OperationType;
import dev.postern.core.policy.Decision.Keys;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.time.Instant;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The one place where a request or a tunnel is decided: when it arrives, after each reload, and in
 * {@code explain}, {@code tests} and {@code replay}. It reads no clock, file or socket.
 */
public final class Authorizer {
  private Authorizer() {}

  public static Policy policyOf(Client client, PolicySet loaded) throws Refused {
    Policy policy = loaded.find(client.policy());
    if (policy == null && !loaded.unloaded().isEmpty()) {
      throw new Refused(Reason.UNKNOWN_CLIENT, loaded.whyMissing(client.policy()));
    }
    String namespace = client.namespace();
    if (policy == null || (namespace != null && !policy.isOpenTo(namespace))) {
      throw new Refused(Reason.UNKNOWN_CLIENT, "No loaded policy applies to this sandbox.");
    }
    return policy;
  }

  /** The rules first, then the client's own keys, then the matching rule's bounds. */
  public static Decision authorize(Policy policy, RequestFacts facts, Instant now) {
    Decision decision = policy.rules().match(facts, now);
    if (!decision.isDenied()) {
      decision = checkKeys(decision, policy, facts);
    }
    if (!decision.isDenied()) {
      decision = checkUpload(decision, facts.uploadBytes());
    }
    if (!decision.isDenied()) {
      decision = checkCredential(decision, facts.request());
    }
    if (!decision.isDenied()) {
      decision = checkPush(decision, facts);
    }
    if (!decision.isDenied()) {
      decision = checkOperations(decision, policy, facts, now);
    }
    return !decision.isDenied() && decision.bounds().asks(facts) ? decision.asking() : decision;
  }

  /** Whether some override of the method would be refused, so that a body's must be looked for. */
  public static boolean methodMatters(Policy policy, RequestFacts facts, Instant now) {
    return policy.rules().methodMatters(facts, now);
  }

  /** An open request goes on only if the policy would still give it all that it was given. */
  public static Decision reauthorize(
      Decision given, Policy policy, RequestFacts facts, Instant now) {
    Decision decision = authorize(policy, facts, now);
    if (decision.isDenied()) {
      return decision;
    }
    GitAccess git = decision.bounds().git();
    if (git != null && facts.namesPush() && !git.isSameAs(given.bounds().git())) {
      return decision.denied(
          new Refused(Reason.GIT_REF_NOT_ALLOWED, "The policy on pushes has changed. Push again."));
    }
    BodyRule body = decision.bounds().body();
    if (body != null && !body.readsAs(given.bounds().body())) {
      return decision.denied(
          new Refused(
              Reason.OPERATION_NOT_ALLOWED,
              "The policy now reads requests like this one. Send it again."));
    }
    Credential used = given.credential();
    Credential offered = decision.rule() == null ? null : decision.rule().credential();
    if (used != null && (offered == null || !offered.canStandIn(used))) {
      return decision.denied(
          new Refused(Reason.DENIED_BY_RULE, "The policy has withdrawn its credential."));
    }
    Keys keys = decision.keys();
    List<String> sent = keys.places().stream().filter(given.keys()::passes).toList();
    if (keys.action() == Foreign.STRIP && !sent.isEmpty()) {
      String why = "The policy no longer lets a request bring " + String.join(", ", sent) + ".";
      return decision
          .with(new Keys(keys.guard(), sent, Foreign.DENY))
          .denied(new Refused(Reason.FOREIGN_CREDENTIAL, why));
    }
    return decision;
  }

  /**
   * For a CONNECT, a SOCKS request or an SNI. Unless the answer is a {@linkplain Decision#isTunnel
   * tunnel}, it says only whether any request inside could be allowed; each is then decided itself.
   */
  public static Decision authorizeConnection(
      Policy policy, Authority target, List<String> extraHosts, Instant now) {
    return policy.rules().matchConnection(target, extraHosts, now);
  }

  /** An open tunnel goes on only as a tunnel. */
  public static Decision reauthorizeTunnel(
      Policy policy, Authority target, long uploadBytes, Instant now) {
    Decision decision = authorizeConnection(policy, target, List.of(), now);
    if (decision.isTunnel()) {
      return checkUpload(decision, uploadBytes);
    }
    return decision.isDenied()
        ? decision
        : Decision.deny(
            decision.policy(),
            new Refused(Reason.HOST_NOT_ALLOWED, "No rule allows this tunnel any more."));
  }

  /** For a URL as a person types it. An address in it is checked as far as it can be offline. */
  public static Decision authorizeUrl(Policy policy, String method, String url, Instant now) {
    return authorizeUrl(policy, method, url, List.of(), now);
  }

  public static Decision authorizeUrl(
      Policy policy, String method, String url, List<Operation> operations, Instant now) {
    return authorizeUrl(policy, method, url, facts -> facts.asking(operations), now);
  }

  private static Decision authorizeUrl(
      Policy policy, String method, String url, UnaryOperator<RequestFacts> more, Instant now) {
    Decision decision = Decision.allow(policy.version(), null);
    try {
      RequestFacts facts = more.apply(Urls.facts(method, url));
      decision = authorize(policy, facts, now);
      Authority target = facts.request().authority();
      InetAddress literal = target.host().address();
      if (literal != null && !decision.isDenied()) {
        PrivateAddresses.check(target, literal, false, decision.privateRanges());
      }
      return decision;
    } catch (Refused why) {
      return decision.denied(why);
    }
  }

  private static Decision checkKeys(Decision decision, Policy policy, RequestFacts facts) {
    Authority target = facts.request().authority();
    List<Rule> hostRules = policy.credentialHosts().on(target.host());
    ForeignGuard guard = ForeignGuard.of(decision.rule(), target.port(), hostRules);
    BroughtKeys brought = guard == null ? BroughtKeys.NONE : facts.keys().apply(guard);
    List<String> places = guard == null ? List.of() : guard.notAllowed(brought.places());
    if (guard == null || places.isEmpty()) {
      return decision.with(new Keys(guard, List.of(), null));
    }
    Foreign action = guard.actionFor(places, brought.entangled());
    Decision guarded = decision.with(new Keys(guard, places, action));
    return action == Foreign.DENY
        ? guarded.denied(
            new Refused(Reason.FOREIGN_CREDENTIAL, guard.explain(decision.rule(), places)))
        : guarded;
  }

  private static Decision checkCredential(Decision decision, Request request) {
    Credential credential = decision.credential();
    Refused objection = credential == null ? null : credential.injection().objection(request);
    return objection == null ? decision : decision.denied(objection);
  }

  private static Decision checkUpload(Decision decision, long bytes) {
    Refused tooLarge = decision.uploadRefusal(bytes);
    return tooLarge == null ? decision : decision.denied(tooLarge);
  }

  private static Decision checkPush(Decision decision, RequestFacts facts) {
    GitAccess git = decision.bounds().git();
    boolean refuses =
        git != null
            && ((git.isFetchOnly() && facts.namesPush())
                || !facts.refs().stream().allMatch(git::allows));
    return git != null && refuses
        ? decision.denied(
            new Refused(
                Reason.GIT_REF_NOT_ALLOWED,
                "Rule \"" + decision.ruleName() + "\" " + git.describe() + "."))
        : decision;
  }

  private static Decision checkOperations(
      Decision decision, Policy policy, RequestFacts facts, Instant now) {
    BodyRule body = decision.bounds().body();
    if (body == null) {
      return decision;
    }
    for (Operation operation : facts.operations()) {
      String objection = body.objection(operation);
      if (objection == null && operation.type() == OperationType.URL) {
        objection = fetchObjection(operation, policy, facts.extraHosts(), now);
      }
      if (objection != null) {
        return decision.denied(
            new Refused(
                Reason.OPERATION_NOT_ALLOWED,
                "Rule \"" + decision.ruleName() + "\" " + objection + "."));
      }
    }
    return decision;
  }

  /**
   * A provider may fetch what the sandbox itself could GET. What it sends is not inspected, so an
   * MCP or GraphQL endpoint does not count.
   */
  private static @Nullable String fetchObjection(
      Operation url, Policy policy, List<String> extraHosts, Instant now) {
    Decision fetch = authorizeUrl(policy, "GET", url.name(), facts -> facts.from(extraHosts), now);
    BodyRule body = fetch.bounds().body();
    return !fetch.isDenied() && !fetch.asks() && (body == null || body instanceof LlmAccess)
        ? null
        : "lets the provider fetch only what the sandbox may GET, and not this " + url.shown();
  }
}

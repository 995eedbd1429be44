package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Scheme;
import dev.postern.core.operation.Operation;
import dev.postern.core.policy.BroughtKeys;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.ForeignGuard;
import dev.postern.core.policy.PushShape;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.RequestFacts;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.consent.Grant;
import dev.postern.engine.credential.ForeignCredentials;
import dev.postern.engine.http.RequestHead;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A request that the policy lets pass. The path is kept as text, since its decoded readings can be
 * a thousand times larger.
 *
 * @param head as the origin is to get it, before credentials are applied
 * @param operations what its body asks for, once that has been read
 * @param grant null if a rule of the policy allows it
 * @param keys as first found; null if none were looked for, in which case the head still has them
 */
record AuthorizedRequest(
    Client client,
    Scheme scheme,
    Authority target,
    RequestHead head,
    OverrideHeaders overrides,
    List<Operation> operations,
    @Nullable BroughtKeys keys,
    @Nullable Grant grant,
    Decision decision)
    implements Authorized {

  AuthorizedRequest asking(List<Operation> asked) {
    return new AuthorizedRequest(
        client, scheme, target, head, overrides, asked, keys, grant, decision);
  }

  AuthorizedRequest overriddenBy(String method) {
    OverrideHeaders more =
        new OverrideHeaders(
            Stream.concat(overrides.methods().stream(), Stream.of(method)).distinct().toList(),
            overrides.rerouted());
    return new AuthorizedRequest(
        client, scheme, target, head, more, operations, keys, grant, decision);
  }

  /** The same request, for the authorizer to decide again. */
  RequestFacts facts(Client now, long uploadedBytes) throws Refused {
    Request request =
        new Request(
            scheme,
            target,
            head.method(),
            RequestPath.parse(head.target()),
            overrides.methods(),
            overrides.rerouted());
    return facts(
            request, head, now, guard -> keys != null ? keys : find(guard, head), uploadedBytes)
        .asking(operations)
        .under(grant != null && grant.isInForce() ? grant.rule() : null);
  }

  static RequestFacts facts(
      Request request,
      RequestHead head,
      Client client,
      Function<ForeignGuard, BroughtKeys> keys,
      long uploadedBytes) {
    long bytes = Math.max(uploadedBytes, head.length());
    Supplier<PushShape> push = () -> PushShape.of(head.method(), head.target(), head.contentType());
    return new RequestFacts(
        request, client.extraHosts(), null, keys, push, List.of(), List.of(), bytes);
  }

  static BroughtKeys find(ForeignGuard guard, RequestHead head) {
    return new ForeignCredentials(guard).find(head);
  }
}

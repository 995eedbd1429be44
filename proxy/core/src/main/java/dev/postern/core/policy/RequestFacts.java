package dev.postern.core.policy;

import dev.postern.core.operation.Operation;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * All that the {@link Authorizer} knows of a request.
 *
 * @param extraHosts what the client's template adds to its policy
 * @param grant the rule of a grant to the client, which comes after all others
 * @param keys where the client brought keys of its own. The policy says where to look
 * @param push asked only under a rule with {@code git}
 * @param refs those of a push, where they are known
 * @param operations what its body asks for, once that has been read
 * @param uploadBytes the least that the body is known to hold
 */
public record RequestFacts(
    Request request,
    List<String> extraHosts,
    @Nullable Rule grant,
    Function<ForeignGuard, BroughtKeys> keys,
    Supplier<PushShape> push,
    List<String> refs,
    List<Operation> operations,
    long uploadBytes) {

  /** A request with no query, no headers and no body. */
  public static RequestFacts of(Request request) {
    return new RequestFacts(
        request,
        List.of(),
        null,
        guard -> BroughtKeys.NONE,
        () -> PushShape.NONE,
        List.of(),
        List.of(),
        0);
  }

  public RequestFacts asking(List<Operation> asked) {
    return new RequestFacts(request, extraHosts, grant, keys, push, refs, asked, uploadBytes);
  }

  RequestFacts from(List<String> clientsHosts) {
    return new RequestFacts(
        request, clientsHosts, grant, keys, push, refs, operations, uploadBytes);
  }

  public RequestFacts under(@Nullable Rule granted) {
    return new RequestFacts(
        request, extraHosts, granted, keys, push, refs, operations, uploadBytes);
  }

  /** Whether a server could take it for a git push. */
  boolean namesPush() {
    return push.get() != PushShape.NONE;
  }
}

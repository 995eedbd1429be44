package dev.postern.control.live;

import dev.postern.core.identity.ExecRun;
import dev.postern.engine.audit.PathSecrets;
import dev.postern.engine.consent.ApprovalRequest;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A request that waits for an answer, as the API lists it.
 *
 * @param waiting whether its client is still there. If not, a yes is for its next attempt
 */
public record PendingApproval(
    String id,
    Instant since,
    boolean waiting,
    String client,
    @Nullable String command,
    String request,
    String policy,
    String rule,
    @Nullable String credential,
    String method,
    String url,
    List<String> headers,
    List<String> refs,
    List<String> operations,
    String body,
    long bodyBytes,
    boolean bodyCut) {

  static PendingApproval of(String id, Instant since, boolean waiting, ApprovalRequest held) {
    ExecRun run = held.client().run();
    return new PendingApproval(
        id,
        since,
        waiting,
        held.client().name(),
        run == null ? null : run.command(),
        held.request(),
        held.policy(),
        held.rule(),
        held.credential(),
        held.method(),
        held.url(),
        held.headers(),
        held.refs(),
        held.operations(),
        held.body(),
        held.bodyBytes(),
        held.bodyCut());
  }

  /** As the audit log would have it: with no query, and no secret in its path. */
  public String address() {
    String bare = url.split("\\?", 2)[0];
    int path = bare.indexOf('/', bare.indexOf("//") + 2);
    return path < 0 ? bare : bare.substring(0, path) + PathSecrets.hash(bare.substring(path));
  }
}

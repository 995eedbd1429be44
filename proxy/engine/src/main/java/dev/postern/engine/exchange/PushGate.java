package dev.postern.engine.exchange;

import dev.postern.core.git.GzipCommands;
import dev.postern.core.git.Push;
import dev.postern.core.git.PushReader;
import dev.postern.core.git.PushReport;
import dev.postern.core.policy.GitAccess;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.http.RequestHead;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Holds a push until its commands are read, so that a refused one reaches no server at all. */
final class PushGate implements BodyInspector {
  private final PushReader reader = new PushReader();
  private final CompletableFuture<Push> passed = new CompletableFuture<>();
  private final String ruleName;
  private final GitAccess access;
  private final RequestAudit audit;
  private @Nullable GzipCommands gzip;
  private @Nullable Push refused;
  private @Nullable Refused verdict;

  private PushGate(String ruleName, GitAccess access, RequestAudit audit) {
    this.ruleName = ruleName;
    this.access = access;
    this.audit = audit;
  }

  /** The stage. It waits only for a push under a rule with {@code git}. */
  static Result<AuthorizedRequest> inspectBody(Exchange exchange, AuthorizedRequest request)
      throws Refused {
    RequestHead head = request.head();
    GitAccess access = request.decision().bounds().git();
    if (access == null || head.bodyless() || !namesPush(head)) {
      return Result.of(request);
    }
    List<String> codings = head.headers().getAll(HttpHeaderNames.CONTENT_ENCODING);
    if (!codings.isEmpty() && !String.join(",", codings).matches("(?i)(x-)?gzip")) {
      throw PushReader.unreadable("it has a Content-Encoding other than gzip");
    }
    PushGate gate =
        new PushGate(String.valueOf(request.decision().ruleName()), access, exchange.audit);
    if (!codings.isEmpty()) {
      GzipCommands gzip = new GzipCommands(gate.reader, exchange.permit::chargeHeaders);
      gate.gzip = gzip;
      exchange.onClose(gzip::close);
    }
    exchange.inspectPushWith(gate);
    return Result.after(gate.passed, push -> request);
  }

  @Override
  public int maxBytes() {
    return PushReader.MAX_BYTES;
  }

  @Override
  public void look(ByteBuf body, boolean ended, Runnable done) {
    try {
      Push push = verdict == null ? read(body.nioBuffer()) : null;
      if (push != null) {
        check(push);
        done.run();
        passed.complete(push);
        return;
      }
      if (ended && verdict == null) {
        throw PushReader.unreadable("it ends within its commands");
      }
    } catch (Refused why) {
      verdict = why;
      audit.failed(why);
    }
    Refused why = verdict;
    if (why != null && ended) {
      done.run();
      passed.completeExceptionally(why);
    } else if (why != null) {
      // Git hangs if it is answered while it still has a pack to send.
      body.clear();
    }
  }

  /** The answer to a push that was refused for its commands, if the client asked for a report. */
  byte @Nullable [] report(String message) {
    if (refused == null || !PushReport.isWanted(refused)) {
      return null;
    }
    return PushReport.rejecting(
        refused,
        command ->
            Objects.requireNonNullElse(
                access.objection(command), "the egress policy refused this push as a whole"),
        message);
  }

  private @Nullable Push read(ByteBuffer body) throws Refused {
    return gzip == null ? reader.read(body) : gzip.read(body);
  }

  private void check(Push push) throws Refused {
    audit.record().refs(push.commands().stream().map(Push.Command::ref).toList());
    // On some forges an option merges the pushed branch.
    boolean options = push.hasOptions();
    if (options || push.commands().stream().anyMatch(one -> access.objection(one) != null)) {
      refused = push;
      throw refusal(options ? ", and no push option" : ", and no deletion");
    }
  }

  private Refused refusal(String more) {
    return new Refused(
        Reason.GIT_REF_NOT_ALLOWED, "Rule \"" + ruleName + "\" " + access.describe() + more + ".");
  }

  static boolean namesPush(RequestHead head) {
    return GitAccess.namesPush(head.target())
        || head.headers().getAll(HttpHeaderNames.CONTENT_TYPE).stream()
            .anyMatch(GitAccess::namesPush);
  }
}

package dev.postern.engine.exchange;

import dev.postern.core.git.Push;
import dev.postern.core.git.PushReader;
import dev.postern.core.git.PushReport;
import dev.postern.core.policy.GitAccess;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Holds a push until its commands are read, so that a refused one reaches no server at all. */
final class PushGate {
  private final PushReader reader = new PushReader();
  private final CompletableFuture<Push> passed = new CompletableFuture<>();
  private final Rule rule;
  private final GitAccess access;
  private final RequestAudit requestAudit;
  private @Nullable Push refused;
  private @Nullable Refused verdict;

  private PushGate(Rule rule, GitAccess access, RequestAudit requestAudit) {
    this.rule = rule;
    this.access = access;
    this.requestAudit = requestAudit;
  }

  /** Null if the request is no push, or its rule does not look at pushes. */
  static @Nullable PushGate of(
      @Nullable Rule rule, RequestHead head, ClientLeg client, RequestAudit requestAudit)
      throws Refused {
    GitAccess access = rule == null ? null : rule.bounds().git();
    if (rule == null || access == null || !namesPush(head)) {
      return null;
    }
    PushGate gate = new PushGate(rule, access, requestAudit);
    if (access.isFetchOnly()) {
      throw gate.refusal("");
    }
    if (head.bodyless()) {
      return null;
    }
    if (head.headers().contains(HttpHeaderNames.CONTENT_ENCODING)) {
      throw PushReader.unreadable("it has a Content-Encoding");
    }
    if (head.headers().contains(HttpHeaderNames.EXPECT, HttpHeaderValues.CONTINUE, true)) {
      head.headers().remove(HttpHeaderNames.EXPECT);
      client.inform(
          new ResponseHead(
              HttpResponseStatus.CONTINUE, new DefaultHttpHeaders(), ResponseHead.Framing.NONE));
    }
    requestAudit.answersPushThrough(gate);
    return gate;
  }

  CompletableFuture<Push> passed() {
    return passed;
  }

  /** Looks at the body so far. Once there is a verdict, {@code done} runs before it is given. */
  void look(ByteBuf body, boolean ended, Runnable done) {
    try {
      Push push = verdict == null ? reader.read(body.nioBuffer()) : null;
      if (push != null) {
        authorize(push);
        done.run();
        passed.complete(push);
        return;
      }
      if (ended && verdict == null) {
        throw PushReader.unreadable("it ends within its commands");
      }
    } catch (Refused why) {
      verdict = why;
      requestAudit.failed(why);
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

  private void authorize(Push push) throws Refused {
    requestAudit.record().refs(push.commands().stream().map(Push.Command::ref).toList());
    // On some forges an option merges the pushed branch.
    boolean options = push.hasOptions();
    if (options || push.commands().stream().anyMatch(one -> access.objection(one) != null)) {
      refused = push;
      throw refusal(options ? ", and no push option" : ", and no deletion");
    }
  }

  private Refused refusal(String more) {
    return new Refused(
        Reason.GIT_REF_NOT_ALLOWED,
        "Rule \"" + rule.name() + "\" " + access.describe() + more + ".");
  }

  static boolean namesPush(RequestHead head) {
    return GitAccess.namesPush(head.target())
        || head.headers().getAll(HttpHeaderNames.CONTENT_TYPE).stream()
            .anyMatch(GitAccess::namesPush);
  }
}

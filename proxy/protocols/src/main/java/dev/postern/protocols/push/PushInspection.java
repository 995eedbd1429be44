package dev.postern.protocols.push;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.git.GitErrors;
import dev.postern.core.git.GzipCommands;
import dev.postern.core.git.Push;
import dev.postern.core.git.PushReader;
import dev.postern.core.git.PushReport;
import dev.postern.core.policy.GitAccess;
import dev.postern.core.policy.PushShape;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.inspect.InspectedRequest;
import dev.postern.engine.inspect.Inspection;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Holds a push until its commands are read, so that a refused one reaches no server at all. */
public final class PushInspection implements Inspection {
  private final PushReader reader = new PushReader();
  private final InspectedRequest request;

  /** Null where a push is read only to be shown to an approver. */
  private final @Nullable GitAccess access;

  private final List<String> codings;
  private @Nullable GzipCommands gzip;
  private @Nullable Push push;
  private @Nullable Refused verdict;

  private PushInspection(InspectedRequest request, @Nullable GitAccess access) {
    this.request = request;
    this.access = access;
    codings = request.head().headers().getAll(HttpHeaderNames.CONTENT_ENCODING);
    if (!codings.isEmpty()) {
      GzipCommands commands = new GzipCommands(reader, request.permit()::chargeHeaders);
      request.onClose(commands::close);
      gzip = commands;
    }
  }

  public static @Nullable Inspection open(InspectedRequest request) {
    RequestHead head = request.head();
    GitAccess access = request.decision().bounds().git();
    return (access != null || request.decision().asks())
            && request.decision().bounds().body() == null
            && !head.bodyless()
            && shapeOf(head) != PushShape.NONE
        ? new PushInspection(request, access)
        : null;
  }

  @Override
  public int maxBytes() {
    return PushReader.MAX_BYTES;
  }

  @Override
  public boolean look(ByteBuf body, boolean ended) throws Refused {
    if (!codings.isEmpty() && !String.join(",", codings).matches("(?i)(x-)?gzip")) {
      throw PushReader.unreadable("it has a Content-Encoding other than gzip");
    }
    try {
      if (verdict == null && passes(body.nioBuffer(), ended)) {
        return true;
      }
    } catch (Refused why) {
      verdict = why;
      request.record().failed(why.reason());
    }
    if (verdict != null && ended) {
      throw verdict;
    }
    if (verdict != null) {
      body.clear(); // Git hangs if it is answered while it still has a pack to send.
    }
    return false;
  }

  @Override
  public @Nullable List<String> refUpdates() {
    // In any other form, or with options, the commands may not be all that a server acts on.
    return push == null || push.hasOptions() || shapeOf(request.head()) != PushShape.PUSH
        ? null
        : push.commands().stream()
            .map(command -> String.join(" ", command.oldId(), command.newId(), command.ref()))
            .toList();
  }

  /** Before a large push, git sends one with no commands. */
  @Override
  public boolean isProbe() {
    return access != null && refUpdates() != null && request.head().length() == "0000".length();
  }

  /** A report for each ref, if the push was refused for its commands and asked for one. */
  @Override
  public @Nullable Answer refusal(Refused why, String text) {
    String type = request.head().contentType();
    String whole =
        switch (why.reason()) {
          case APPROVAL_PENDING -> "it is not approved yet";
          case APPROVAL_REJECTED -> "a person rejected it";
          case GIT_REF_NOT_ALLOWED ->
              verdict == null ? null : "the egress policy refused this push as a whole";
          default -> null;
        };
    if (push == null || whole == null || !PushReport.isWanted(push) || !GitErrors.isRpc(type)) {
      return null;
    }
    byte[] report =
        PushReport.rejecting(push, command -> requireNonNullElse(objection(command), whole), text);
    return new Answer(200, GitErrors.resultType(type), report);
  }

  private @Nullable String objection(Push.Command command) {
    return access == null ? null : access.objection(command);
  }

  private boolean passes(ByteBuffer body, boolean ended) throws Refused {
    push = gzip == null ? reader.read(body) : gzip.read(body);
    if (push == null && ended) {
      throw PushReader.unreadable("it ends within its commands");
    }
    if (push == null) {
      return false;
    }
    request.record().refs(push.commands().stream().map(Push.Command::ref).toList());
    // On some forges an option merges the pushed branch.
    boolean options = push.hasOptions();
    if (access != null
        && (options || push.commands().stream().anyMatch(one -> objection(one) != null))) {
      throw new Refused(
          Reason.GIT_REF_NOT_ALLOWED,
          "Rule \"%s\" %s, and no %s."
              .formatted(
                  request.decision().ruleName(),
                  access.describe(),
                  options ? "push option" : "deletion"));
    }
    return true;
  }

  private static PushShape shapeOf(RequestHead head) {
    return PushShape.of(head.method(), head.target(), head.contentType());
  }
}

package dev.postern.protocols.push;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.git.GitErrors;
import dev.postern.core.git.GzipCommands;
import dev.postern.core.git.Push;
import dev.postern.core.git.PushReader;
import dev.postern.core.git.PushReport;
import dev.postern.core.policy.GitAccess;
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
  private final GitAccess access;
  private final List<String> codings;
  private @Nullable GzipCommands gzip;
  private @Nullable Push refused;
  private @Nullable Refused verdict;

  private PushInspection(InspectedRequest request, GitAccess access) {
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
    return access != null
            && !head.bodyless()
            && GitAccess.namesPush(head.target(), head.contentType())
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

  /** A report for each ref, if the push was refused for its commands and asked for one. */
  @Override
  public @Nullable Answer refusal(Refused why, String text) {
    String type = request.head().contentType();
    if (refused == null
        || !PushReport.isWanted(refused)
        || !GitErrors.isRpc(type)
        || why.reason() == Reason.UPLOAD_TOO_LARGE) {
      return null;
    }
    byte[] report =
        PushReport.rejecting(
            refused,
            command ->
                requireNonNullElse(
                    access.objection(command), "the egress policy refused this push as a whole"),
            text);
    return new Answer(200, GitErrors.resultType(type), report);
  }

  private boolean passes(ByteBuffer body, boolean ended) throws Refused {
    Push push = gzip == null ? reader.read(body) : gzip.read(body);
    if (push == null && ended) {
      throw PushReader.unreadable("it ends within its commands");
    }
    if (push == null) {
      return false;
    }
    request.record().refs(push.commands().stream().map(Push.Command::ref).toList());
    // On some forges an option merges the pushed branch.
    boolean options = push.hasOptions();
    if (options || push.commands().stream().anyMatch(one -> access.objection(one) != null)) {
      refused = push;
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
}

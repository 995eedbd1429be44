package dev.postern.protocols.graphql;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.operation.GraphQlAccess;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.inspect.InspectedRequest;
import dev.postern.engine.inspect.Inspection;
import dev.postern.protocols.message.Bodies;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** A request under a rule with {@code graphql}. */
public record GraphQlInspection(InspectedRequest request) implements Inspection {
  /** In the units of {@code RequestPermit.takeWork}. */
  private static final int WORK_PER_CHAR = 2;

  public static @Nullable Inspection open(InspectedRequest request) {
    return request.decision().bounds().body() instanceof GraphQlAccess
        ? new GraphQlInspection(request)
        : null;
  }

  @Override
  public int maxBytes() {
    return Bodies.MAX_BYTES + 1;
  }

  @Override
  public boolean look(ByteBuf body, boolean ended) throws Refused {
    if (!Bodies.isWhole(request.head(), body, ended)) {
      return false;
    }
    GraphQlRequest.read(
            request.head(), body, chars -> request.permit().takeWork(WORK_PER_CHAR * chars))
        .authorize(request);
    return true;
  }

  /** GitHub's clients print {@code message} when the status is not 200. */
  @Override
  public Answer refusal(Refused why, String text) {
    ObjectNode answer = JsonNodeFactory.instance.objectNode();
    ObjectNode error = answer.putArray("errors").addObject().put("message", Bodies.oneLine(text));
    error.putObject("extensions").put("code", why.reason().code());
    return Bodies.answer(why.status(), answer.put("message", Bodies.oneLine(text)));
  }
}

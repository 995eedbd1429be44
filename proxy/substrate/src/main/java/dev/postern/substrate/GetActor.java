package dev.postern.substrate;

import com.google.protobuf.ByteString;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.io.IOException;
import java.util.List;

/** The request and the answer of one method of Substrate's {@code api/ateapi/v1/ateapi.proto}. */
final class GetActor {
  static final String METHOD = "substrate.ateapi.v1.Control/GetActor";

  // The fields of Actor.
  private static final int METADATA = 1;
  private static final int STATUS = 5;

  // The fields of ResourceMetadata and of ObjectRef.
  private static final int ATESPACE = 1;
  private static final int NAME = 2;

  // The field of ActorStatus, and its values.
  private static final int STATE = 1;
  private static final long RESUMING = 1;
  private static final long RUNNING = 2;
  private static final List<String> STATES =
      List.of(
          "UNSPECIFIED",
          "RESUMING",
          "RUNNING",
          "SUSPENDING",
          "SUSPENDED",
          "CRASHED",
          "DELETING",
          "REVERTING");

  private GetActor() {}

  static ProtoMessage request(ActorRef actor) {
    return ProtoMessage.of(
        ProtoMessage.of(
                ByteString.copyFromUtf8(actor.atespace()), ByteString.copyFromUtf8(actor.name()))
            .bytes());
  }

  /** Refuses unless the answer says that this very actor runs. */
  static void requireRunning(ActorRef actor, ProtoMessage answer) throws Refused {
    try {
      ProtoMessage metadata = answer.message(METADATA);
      if (!actor.equals(new ActorRef(metadata.string(ATESPACE), metadata.string(NAME)))) {
        throw new Refused(
            Reason.UNKNOWN_CLIENT, "Substrate's answer is not about the actor " + actor + ".");
      }
      long state = answer.message(STATUS).varint(STATE);
      if (state != RESUMING && state != RUNNING) {
        String name = state >= 0 && state < STATES.size() ? STATES.get((int) state) : "unknown";
        throw new Refused(
            Reason.UNKNOWN_CLIENT,
            "The actor " + actor + " is not running: its state is " + name + ".");
      }
    } catch (IOException e) {
      throw new Refused(
          Reason.UNKNOWN_CLIENT,
          "Substrate's answer about the actor " + actor + " has a shape that Postern cannot read.");
    }
  }
}

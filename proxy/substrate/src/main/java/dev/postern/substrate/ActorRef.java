package dev.postern.substrate;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An actor's name in Substrate. */
record ActorRef(String atespace, String name) {
  /** A DNS label, which is also the form of Substrate's names. */
  static final String LABEL = "[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?";

  private static final Pattern TUNNEL_ID =
      Pattern.compile(
          "spiffe://[a-z0-9._-]+/(?:worker|ateom)-for-actor/(" + LABEL + ")/(" + LABEL + ")");

  /** The id under {@code /actor/} is refused: it is made for the actor to show to origins. */
  static ActorRef ofTunnel(String spiffeId) throws Refused {
    Matcher id = TUNNEL_ID.matcher(spiffeId);
    if (!id.matches()) {
      throw new Refused(
          Reason.UNKNOWN_CLIENT,
          "The certificate is not that of an actor's tunnel, whose SPIFFE id ends in"
              + " /worker-for-actor/ATESPACE/ACTOR.");
    }
    return new ActorRef(id.group(1), id.group(2));
  }

  @Override
  public String toString() {
    return atespace + "/" + name;
  }
}

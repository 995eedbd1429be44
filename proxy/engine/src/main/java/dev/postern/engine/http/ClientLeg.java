package dev.postern.engine.http;

/** The leg to the sandbox. Once the response has ended, the rest of the request is discarded. */
public interface ClientLeg extends Leg {
  /** That of the connection which carries this leg. */
  ConnectionLogin login();

  /** Sends a 1xx response. */
  void inform(ResponseHead interim);

  void respond(ResponseHead head);

  /**
   * Ends a body that the origin ended by closing without TLS's closing alert. It may be whole or
   * cut, so the client is left the same doubt, where its protocol can say so.
   */
  void endInDoubt();

  /** Breaks off, in a way that no client can take for the end of a body. */
  void abort();

  /** Breaks off and drops what waits to be sent, even after the end. */
  default void discard() {
    abort();
  }
}

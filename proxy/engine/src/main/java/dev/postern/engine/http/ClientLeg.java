package dev.postern.engine.http;

/** The leg to the sandbox. Once the response has ended, the rest of the request is discarded. */
public interface ClientLeg extends Leg {
  /** The login state of the connection that carries this leg. */
  ConnectionLogin login();

  /** Sends a 1xx response. */
  void inform(ResponseHead interim);

  void respond(ResponseHead head);

  /**
   * Ends a body that the origin ended by closing without TLS's closing alert. The body may be
   * truncated, so the client gets an unclean end too, where its protocol has one.
   */
  void endInDoubt();

  /** Breaks off, in a way that no client can take for the end of a body. */
  void abort();

  /** Breaks off and drops what waits to be sent, even after the end. */
  default void discard() {
    abort();
  }
}

package dev.postern.engine.http;

import dev.postern.core.refusal.Refused;

/** The leg to the origin. */
public interface OriginLeg extends Leg {
  void send(RequestHead head, Listener listener);

  /** Whether the connection has served before, and so may have been closed while it was idle. */
  boolean isReused();

  /**
   * Whether the origin has said that it did nothing with the request, or that it needs HTTP/1.1.
   */
  default boolean wasTurnedAway() {
    return false;
  }

  /** Why the leg broke, if the leg knows more than {@code general} says. */
  default Refused explain(Refused general) {
    return general;
  }

  /** The last call on a leg. A finished request frees its connection; any other is aborted. */
  void release();

  /** A response, as it arrives. */
  interface Listener extends Leg.Listener {
    /**
     * The memory that the response's heads and trailers take so far, told before they are passed
     * on. The listener may release the leg.
     */
    void onHeadSize(long textBytes, int fields);

    void onInterim(ResponseHead interim);

    void onResponse(ResponseHead head);

    /** See {@link ClientLeg#endInDoubt()}. */
    void onEndInDoubt();
  }
}

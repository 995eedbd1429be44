package dev.postern.engine.exchange;

import dev.postern.engine.http.RequestHead;
import dev.postern.engine.upstream.Route;
import dev.postern.engine.upstream.Vetted;

/**
 * A request as it goes to the origin.
 *
 * @param replayable whether it can do no harm to send it twice
 */
record OutgoingRequest(
    RequestHead head,
    Route route,
    Vetted addresses,
    AppliedCredential credential,
    boolean replayable) {}

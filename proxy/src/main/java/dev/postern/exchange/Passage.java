package dev.postern.exchange;

import dev.postern.identity.Client;
import dev.postern.net.RequestPath;
import dev.postern.policy.Request;
import dev.postern.refusal.Refused;
import dev.postern.upstream.Route;

/**
 * What was settled before the request went out, for a reload to check and a retry to reuse. It
 * keeps the path as text: the readings that a decision leaves in it can be a thousand times larger.
 */
record Passage(
    Client client,
    String path,
    Steering steering,
    Grant grant,
    CredentialStage credentials,
    Route route) {
  Request request(String method) throws Refused {
    return new Request(
        route.scheme(),
        route.authority(),
        method,
        RequestPath.parse(path),
        steering.methods(),
        steering.rerouted());
  }
}

package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.RequestPath;
import dev.postern.core.policy.Request;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.upstream.Route;

/**
 * What was settled before the request went out, for a reload to check and a retry to reuse. It
 * keeps the path as text: the readings that a decision leaves in it can be a thousand times larger.
 */
record AuthorizedRequest(
    Client client,
    String path,
    OverrideHeaders overrides,
    Grant grant,
    CredentialStage credentials,
    Route route) {
  Request request(String method) throws Refused {
    return new Request(
        route.scheme(),
        route.authority(),
        method,
        RequestPath.parse(path),
        overrides.methods(),
        overrides.rerouted());
  }
}

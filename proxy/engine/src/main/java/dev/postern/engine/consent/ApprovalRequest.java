package dev.postern.engine.consent;

import dev.postern.core.identity.Client;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A held request, as its approver sees it. The sandbox chose most of this text.
 *
 * @param request the id of its audit record
 * @param fingerprint equal only for requests that one answer may stand for
 * @param headers as lines, with the values of the client's own keys left out
 * @param refs a push's commands: the old id, the new id and the ref
 * @param body its start, as text
 * @param bodyBytes the length of all of it; -1 for a push, whose pack is not held
 */
public record ApprovalRequest(
    String request,
    String fingerprint,
    Client client,
    String policy,
    String rule,
    @Nullable String credential,
    String method,
    String url,
    List<String> headers,
    List<String> refs,
    List<String> operations,
    String body,
    long bodyBytes,
    boolean bodyCut) {}

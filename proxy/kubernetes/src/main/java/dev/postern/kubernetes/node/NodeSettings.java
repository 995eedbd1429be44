package dev.postern.kubernetes.node;

import dev.postern.kubernetes.binding.DefaultPolicies;
import java.time.Duration;

/**
 * The operator's {@code kubernetes} section.
 *
 * @param podWait how long a request waits for its Pod to become known
 * @param staleAfter how long cached identities are trusted while the API server is unreachable
 */
public record NodeSettings(
    String nodeName, DefaultPolicies defaultPolicies, Duration podWait, Duration staleAfter) {}

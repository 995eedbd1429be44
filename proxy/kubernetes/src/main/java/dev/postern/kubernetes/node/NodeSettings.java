package dev.postern.kubernetes.node;

import dev.postern.kubernetes.binding.DefaultPolicies;
import java.time.Duration;

/**
 * The operator's {@code kubernetes} section.
 *
 * @param podWait how long a request waits for its Pod to become known
 * @param staleAfter how long what is known is trusted once the API server is lost
 */
public record NodeSettings(
    String nodeName, DefaultPolicies defaultPolicies, Duration podWait, Duration staleAfter) {}

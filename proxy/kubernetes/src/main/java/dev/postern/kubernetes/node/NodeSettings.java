package dev.postern.kubernetes.node;

import dev.postern.kubernetes.api.ResourceQuery;
import dev.postern.kubernetes.binding.DefaultPolicies;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The operator's {@code kubernetes} section.
 *
 * @param podWait how long a request waits for its Pod to become known
 * @param staleAfter how long cached identities are trusted while the API server is unreachable
 * @param policyConfigMap holds policies, as a folder would
 * @param review where the cluster's commands ask for records, on loopback
 */
public record NodeSettings(
    String nodeName,
    DefaultPolicies defaultPolicies,
    Duration podWait,
    Duration staleAfter,
    @Nullable ResourceQuery policyConfigMap,
    @Nullable InetSocketAddress review) {}

package dev.postern.kubernetes.sidecar;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The operator's choices for every sidecar.
 *
 * @param namespaces the only ones that may use this topology
 * @param config sections of the proxy's config file
 * @param transparent whether new sidecars also serve tools that ignore the proxy variables
 * @param caGenerations the CAs that each namespace has. The first signs, and all are trusted
 * @param auditKeys the ConfigMap, beside the node proxies, that keeps each namespace's public audit
 *     key. With none, each sidecar makes a key of its own
 */
public record SidecarSettings(
    String image,
    List<String> namespaces,
    JsonNode resources,
    ObjectNode config,
    boolean transparent,
    List<Integer> caGenerations,
    @Nullable String auditKeys) {}

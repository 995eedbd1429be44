package dev.postern.kubernetes.sidecar;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/**
 * The operator's choices for every sidecar.
 *
 * @param namespaces the only ones that may use this topology
 * @param config sections of the proxy's config file
 * @param transparent whether new sidecars also serve tools that ignore the proxy variables
 */
public record SidecarSettings(
    String image,
    List<String> namespaces,
    JsonNode resources,
    ObjectNode config,
    boolean transparent) {}

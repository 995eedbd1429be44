package dev.postern.kubernetes.sidecar;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Refused;
import java.util.Set;

/**
 * What transparent mode adds to a sidecar. The Pod's resolv.conf stays as it is, since the sidecar
 * reads it too: the firewall sends every other UID's queries to loopback.
 */
final class TransparentSidecar {
  /** A file of its own, so that a sidecar restarts in the mode that its Pod was made for. */
  static final String CONFIG_FILE = "config-transparent.json";

  static final String FIREWALL_FLAG = "--redirect-dns";

  private static final String FIRST_OPEN_PORT = "net.ipv4.ip_unprivileged_port_start";
  private static final Set<String> SOURCE_PORTS =
      Set.of("net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports");

  private TransparentSidecar() {}

  static ObjectNode config(ObjectNode plain) {
    ObjectNode config = plain.deepCopy();
    config
        .putObject("transparent")
        .put("https", "127.0.0.1:443")
        .put("http", "127.0.0.1:80")
        .put("dns", "127.0.0.1:53")
        .put("address", "127.0.0.1");
    return config;
  }

  /** Lets the sidecar bind those ports with no capability. */
  static void openLowPorts(ObjectNode spec) {
    ArrayNode sysctls = spec.withObjectProperty("securityContext").withArrayProperty("sysctls");
    for (JsonNode sysctl : sysctls) {
      if (sysctl instanceof ObjectNode own && name(own).equals(FIRST_OPEN_PORT)) {
        own.put("value", "0");
        return;
      }
    }
    sysctls.addObject().put("name", FIRST_OPEN_PORT).put("value", "0");
  }

  /**
   * The agent can cause DNS answers that seem to come from the real resolver. Only an unguessable
   * source port keeps those answers from matching the sidecar's own look-ups.
   */
  static void refuseGuessablePorts(JsonNode pod) throws Refused {
    for (JsonNode sysctl : pod.at("/spec/securityContext/sysctls")) {
      if (SOURCE_PORTS.contains(name(sysctl))) {
        throw SidecarPod.refused(
            "The sysctl %s could let the agent forge answers to the sidecar's own look-ups. Remove it."
                .formatted(name(sysctl)));
      }
    }
  }

  /** Kubernetes takes slashes for dots. */
  private static String name(JsonNode sysctl) {
    return sysctl.path("name").asText().replace('/', '.');
  }
}

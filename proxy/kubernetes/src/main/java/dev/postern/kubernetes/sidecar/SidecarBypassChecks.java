package dev.postern.kubernetes.sidecar;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.refusal.Refused;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Everything in a Pod that would let its agent past the firewall, or at the sidecar's secrets. */
final class SidecarBypassChecks {
  /** With no new privileges, none of these reaches the network or another UID. */
  private static final Set<String> HARMLESS_CAPABILITIES =
      Set.of(
          "AUDIT_WRITE",
          "CHOWN",
          "DAC_OVERRIDE",
          "FOWNER",
          "FSETID",
          "KILL",
          "NET_BIND_SERVICE",
          "SETGID",
          "SYS_CHROOT");

  private static final Set<String> MESH_CONTAINERS =
      Set.of(
          "istio-proxy",
          "istio-init",
          "istio-validation",
          "linkerd-proxy",
          "linkerd-init",
          "consul-dataplane",
          "consul-connect-inject-init",
          "kuma-sidecar",
          "kuma-init");

  private static final List<String> MESH_ANNOTATIONS =
      List.of(
          "sidecar.istio.io/status",
          "linkerd.io/proxy-version",
          "consul.hashicorp.com/connect-inject-status",
          "kuma.io/sidecar-injected");

  private final JsonNode pod;
  private final JsonNode spec;
  private final List<String> found = new ArrayList<>();

  private SidecarBypassChecks(JsonNode pod) {
    this.pod = pod;
    this.spec = pod.path("spec");
  }

  /** Refuses the Pod with a list of every bypass found. */
  static void refuse(JsonNode pod) throws Refused {
    SidecarBypassChecks checks = new SidecarBypassChecks(pod);
    checks.inPod();
    checks.inVolumes();
    SidecarPod.agentContainers(pod).forEach(checks::inContainer);
    if (!checks.found.isEmpty()) {
      throw SidecarPod.refused(
          "This Pod could get round its Postern sidecar: " + String.join("; ", checks.found) + ".");
    }
  }

  private void inPod() {
    for (String key : List.of("hostNetwork", "hostPID", "hostIPC", "shareProcessNamespace")) {
      note(spec.path(key).asBoolean(), key + " is true (remove it)");
    }
    for (String key : List.of("hostAliases", "dnsConfig")) {
      note(!spec.path(key).isEmpty(), key + " would steer the sidecar's own look-ups (remove it)");
    }
    note(
        spec.path("automountServiceAccountToken").asBoolean(),
        "a service account token is mounted (set automountServiceAccountToken: false)");
    JsonNode metadata = pod.path("metadata");
    note(
        MESH_ANNOTATIONS.stream().anyMatch(metadata.path("annotations")::has)
            || metadata.path("labels").path("istio.io/dataplane-mode").asText().equals("ambient"),
        "a service mesh redirects its traffic (take it out of the mesh, or use node topology)");
  }

  private void inVolumes() {
    for (JsonNode volume : spec.path("volumes")) {
      String name = volume.path("name").asText();
      if (!SidecarSpec.VOLUMES.contains(name)) {
        note(volume.has("hostPath"), "volume " + name + " is a hostPath (remove it)");
        note(
            volume.path("projected").findValue("serviceAccountToken") != null,
            "volume "
                + name
                + " holds a service account token, with which the agent could log in to Vault"
                + " (remove it, and set automountServiceAccountToken: false)");
      }
    }
  }

  private void inContainer(JsonNode container) {
    String name = container.path("name").asText();
    String subject = "container " + name + " ";
    JsonNode security = container.path("securityContext");
    JsonNode user = runAsUser(spec, container);
    note(
        MESH_CONTAINERS.contains(name),
        subject + "belongs to a service mesh that redirects traffic (use node topology)");
    note(
        SidecarPod.isOurs(container),
        subject + "has a name that Postern's own containers use (rename it)");
    note(!user.isIntegralNumber(), subject + "could run as the proxy's UID (set runAsUser)");
    note(user.asLong() == SidecarSpec.UID, subject + "runs as the proxy's UID (change runAsUser)");
    note(security.path("privileged").asBoolean(), subject + "is privileged");
    note(security.path("procMount").asText().equals("Unmasked"), subject + "unmasks /proc");
    note(
        security.path("allowPrivilegeEscalation").asBoolean(true),
        subject + "could become the proxy's UID (set allowPrivilegeEscalation: false)");
    Set<String> dropped = capabilities(security, "drop");
    note(
        !dropped.contains("ALL") && !dropped.containsAll(Set.of("NET_RAW", "SETUID")),
        subject + "keeps NET_RAW or SETUID (set capabilities.drop: [ALL])");
    for (String added : capabilities(security, "add")) {
      note(!HARMLESS_CAPABILITIES.contains(added), subject + "adds the capability " + added);
    }
    for (String key : List.of("volumeMounts", "volumeDevices")) {
      for (JsonNode mount : container.path(key)) {
        String volume = mount.path("name").asText();
        note(
            SidecarSpec.VOLUMES.contains(volume),
            subject + "mounts the sidecar's volume " + volume);
      }
    }
    note(
        SidecarPod.isOurName(container.path("targetContainerName").asText()),
        subject + "would share the sidecar's processes (target another container)");
  }

  static JsonNode runAsUser(JsonNode spec, JsonNode container) {
    JsonNode own = container.path("securityContext").path("runAsUser");
    return own.isIntegralNumber() ? own : spec.path("securityContext").path("runAsUser");
  }

  private static Set<String> capabilities(JsonNode security, String key) {
    Set<String> names = new HashSet<>();
    for (JsonNode name : security.path("capabilities").path(key)) {
      // Taken as written: a runtime may ignore a drop that it does not recognise.
      names.add(name.asText().toUpperCase(Locale.ROOT));
    }
    return names;
  }

  private void note(boolean applies, String bypass) {
    if (applies) {
      found.add(bypass);
    }
  }
}

package dev.postern.kubernetes.sidecar;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Refused;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Gives a Pod its sidecar, and checks at each later step that the agent is still behind it. */
public final class SidecarPod {
  /** What the API server, a LimitRange or a pull policy may set without effect on the boundary. */
  private static final Set<String> DEFAULTED =
      Set.of(
          "apiVersion",
          "defaultMode",
          "failureThreshold",
          "imagePullPolicy",
          "periodSeconds",
          "resizePolicy",
          "resources",
          "scheme",
          "successThreshold",
          "terminationMessagePath",
          "terminationMessagePolicy",
          "timeoutSeconds");

  private SidecarPod() {}

  public static boolean isOurs(JsonNode container) {
    return isOurName(container.path("name").asText());
  }

  /** Whatever the Pod has under our names is replaced, so a second call changes nothing. */
  public static void inject(
      ObjectNode pod, String sandbox, String template, SidecarSettings settings) throws Refused {
    ObjectNode spec = pod.withObjectProperty("spec");
    ArrayNode first = spec.arrayNode().addAll(SidecarSpec.containers(sandbox, template, settings));
    for (JsonNode container : spec.path("initContainers")) {
      if (!isOurs(container)) {
        first.add(container);
      }
    }
    ArrayNode volumes = spec.withArrayProperty("volumes");
    for (JsonNode ours : SidecarSpec.volumes()) {
      int at = indexOf(volumes, ours.path("name"));
      if (at < 0) {
        volumes.add(ours);
      } else {
        volumes.set(at, ours);
      }
    }
    spec.set("initContainers", first);
    if (settings.transparent()) {
      TransparentSidecar.openLowPorts(spec);
    }
    harden(pod);
    check(pod);
  }

  /** For the Pod as it will be stored, since other webhooks may have run after ours. */
  public static void checkInjected(
      ObjectNode pod, String sandbox, String template, SidecarSettings settings) throws Refused {
    JsonNode spec = pod.path("spec");
    List<ObjectNode> containers = SidecarSpec.containers(sandbox, template, settings);
    boolean intact = true;
    for (int i = 0; i < containers.size(); i++) {
      intact &= isSame(containers.get(i), spec.path("initContainers").path(i));
    }
    JsonNode volumes = spec.path("volumes");
    for (JsonNode ours : SidecarSpec.volumes()) {
      intact &= isSame(ours, volumes.path(indexOf(volumes, ours.path("name"))));
    }
    check(pod);
    if (settings.transparent()) {
      TransparentSidecar.refuseGuessablePorts(pod);
    }
    if (!intact) {
      throw refused(
          "Postern's sidecar is missing, or another webhook has changed it. Its two containers must"
              + " come first, as they were injected.");
    }
  }

  /** A running Pod keeps the sidecar that it began with, whatever the settings are by now. */
  public static void checkUpdate(ObjectNode before, ObjectNode pod) throws Refused {
    JsonNode was = before.path("spec").path("initContainers");
    JsonNode is = pod.path("spec").path("initContainers");
    boolean hasSidecar = was.path(0).path("name").asText().equals(SidecarSpec.FIREWALL);
    if (hasSidecar && !(isSame(was.path(0), is.path(0)) && isSame(was.path(1), is.path(1)))) {
      throw refused("Postern's sidecar cannot be changed. Replace the Pod.");
    }
    String key = "ephemeralContainers";
    if (!before.path("spec").path(key).equals(pod.path("spec").path(key))) {
      if (hasSidecar) {
        check(pod);
      } else {
        checkWithout(pod);
      }
    }
  }

  /** For a Pod that gets no sidecar. */
  public static void checkWithout(ObjectNode pod) throws Refused {
    JsonNode spec = pod.path("spec");
    for (String key : List.of("volumes", "initContainers", "containers", "ephemeralContainers")) {
      for (JsonNode part : spec.path(key)) {
        refuseCaSecret(part);
      }
    }
    for (JsonNode token : spec.path("volumes").findValues("serviceAccountToken")) {
      if (token.path("audience").asText().equals(SidecarSpec.TOKEN_AUDIENCE)) {
        throw refused(
            "A token for the audience %s logs in to Vault, and is for Postern's sidecar alone. Remove it."
                .formatted(SidecarSpec.TOKEN_AUDIENCE));
      }
    }
  }

  /** Refuses at {@code kubectl apply} a template whose Pods would be refused. */
  public static void checkTemplate(JsonNode podTemplate) throws Refused {
    if (podTemplate instanceof ObjectNode template) {
      ObjectNode pod = template.deepCopy();
      harden(pod);
      check(pod);
    }
  }

  static boolean isOurName(String name) {
    return name.equals(SidecarSpec.FIREWALL) || name.equals(SidecarSpec.PROXY);
  }

  static List<JsonNode> agentContainers(JsonNode pod) {
    List<JsonNode> all = new ArrayList<>();
    JsonNode spec = pod.path("spec");
    for (JsonNode container : spec.path("initContainers")) {
      if (!isOurs(container)) {
        all.add(container);
      }
    }
    spec.path("containers").forEach(all::add);
    spec.path("ephemeralContainers").forEach(all::add);
    return all;
  }

  private static void check(JsonNode pod) throws Refused {
    SidecarBypassChecks.refuse(pod);
    for (JsonNode container : agentContainers(pod)) {
      refuseCaSecret(container);
    }
    for (JsonNode volume : pod.path("spec").path("volumes")) {
      if (!SidecarSpec.VOLUMES.contains(volume.path("name").asText())) {
        refuseCaSecret(volume);
      }
    }
  }

  /**
   * Adds safe defaults to the securityContext of non-root containers, which lose nothing by them.
   */
  private static void harden(ObjectNode pod) {
    for (JsonNode container : agentContainers(pod)) {
      if (container instanceof ObjectNode agent
          && SidecarBypassChecks.runAsUser(pod.path("spec"), agent).asLong() != 0) {
        ObjectNode security = agent.withObjectProperty("securityContext");
        security.putIfAbsent("allowPrivilegeEscalation", security.booleanNode(false));
        security
            .withObjectProperty("capabilities")
            .putIfAbsent("drop", security.arrayNode().add("ALL"));
      }
    }
  }

  private static void refuseCaSecret(JsonNode part) throws Refused {
    List<JsonNode> names = new ArrayList<>(part.findValues("secretName"));
    for (String key : List.of("secret", "secretRef", "secretKeyRef", "nodePublishSecretRef")) {
      part.findValues(key).forEach(reference -> names.add(reference.path("name")));
    }
    if (names.stream().anyMatch(name -> name.asText().equals(SidecarKeys.SECRET))) {
      throw refused(
          "%s uses the Secret %s, which is for Postern's sidecar alone."
              .formatted(part.path("name").asText(), SidecarKeys.SECRET));
    }
  }

  private static boolean isSame(JsonNode wanted, JsonNode actual) {
    if (wanted.isObject() && actual.isObject()) {
      for (JsonNode side : List.of(wanted, actual)) {
        for (Map.Entry<String, JsonNode> field : side.properties()) {
          String key = field.getKey();
          if (!DEFAULTED.contains(key) && !isSame(wanted.path(key), actual.path(key))) {
            return false;
          }
        }
      }
      return true;
    }
    if (wanted.isArray() && actual.isArray() && wanted.size() == actual.size()) {
      for (int i = 0; i < wanted.size(); i++) {
        if (!isSame(wanted.path(i), actual.path(i))) {
          return false;
        }
      }
      return true;
    }
    return wanted.isValueNode() && actual.isValueNode() && wanted.asText().equals(actual.asText());
  }

  private static int indexOf(JsonNode list, JsonNode name) {
    for (int i = 0; i < list.size(); i++) {
      if (list.path(i).path("name").equals(name)) {
        return i;
      }
    }
    return -1;
  }

  static Refused refused(String detail) {
    return Refused.badRequest(detail);
  }
}

package dev.postern.kubernetes.sidecar;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.kubernetes.api.KubeJson;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** The containers and volumes that a Pod gains. Nothing in them comes from the Pod. */
final class SidecarSpec {
  static final long UID = 7471;
  static final int ADMIN_PORT = 7471;
  static final String FIREWALL = "postern-firewall";
  static final String PROXY = "postern";
  static final String TOKEN_AUDIENCE = "postern-sidecar";
  static final String CA_FOLDER = "/etc/postern/ca";
  static final String CONFIG_FILE = "config.json";
  static final String STATE_FOLDER = "/var/lib/postern";
  static final String TOKEN_FOLDER = "/var/run/postern";
  static final Set<String> VOLUMES =
      Set.of("postern-config", "postern-ca", "postern-state", "postern-tmp", "postern-token");

  private static final String CONFIG_FOLDER = "/etc/postern/sidecar";

  private static final String FIREWALL_CONTAINER =
      """
      {"name": "%s",
       "command": ["/opt/postern/bin/postern-firewall", "%d"],
       "securityContext": {
         "runAsUser": 0, "runAsGroup": 0, "runAsNonRoot": false,
         "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
         "capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN"]},
         "seccompProfile": {"type": "RuntimeDefault"}}}
      """
          .formatted(FIREWALL, UID);

  private static final String PROXY_CONTAINER =
      """
      {"name": "%1$s", "restartPolicy": "Always",
       "command": ["/opt/postern/bin/postern", "run", "--config"],
       "env": [
         {"name": "POSTERN_NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
         {"name": "POSTERN_POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
         {"name": "POSTERN_POD_UID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}}],
       "startupProbe": {"httpGet": {"path": "/readyz", "port": %3$d},
         "periodSeconds": 1, "failureThreshold": 120},
       "livenessProbe": {"httpGet": {"path": "/healthz", "port": %3$d}, "timeoutSeconds": 5},
       "securityContext": {
         "runAsUser": %4$d, "runAsGroup": %4$d, "runAsNonRoot": true,
         "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
         "capabilities": {"drop": ["ALL"]},
         "seccompProfile": {"type": "RuntimeDefault"}},
       "volumeMounts": [
         {"name": "postern-config", "mountPath": "%2$s", "readOnly": true},
         {"name": "postern-ca", "mountPath": "%5$s", "readOnly": true},
         {"name": "postern-token", "mountPath": "%6$s", "readOnly": true},
         {"name": "postern-state", "mountPath": "%7$s"},
         {"name": "postern-tmp", "mountPath": "/tmp"}]}
      """
          .formatted(PROXY, CONFIG_FOLDER, ADMIN_PORT, UID, CA_FOLDER, TOKEN_FOLDER, STATE_FOLDER);

  /** The token has its own audience: the API server rejects it, and Vault accepts no other. */
  private static final String POD_VOLUMES =
      """
      {"volumes": [
       {"name": "postern-config", "configMap": {"name": "postern-sidecar"}},
       {"name": "postern-ca", "secret": {"secretName": "%s"}},
       {"name": "postern-token", "projected": {"sources": [{"serviceAccountToken":
         {"audience": "%s", "expirationSeconds": 3600, "path": "token"}}]}},
       {"name": "postern-state", "emptyDir": {"medium": "Memory", "sizeLimit": "8Mi"}},
       {"name": "postern-tmp", "emptyDir": {"sizeLimit": "64Mi"}}]}
      """
          .formatted(SidecarKeys.SECRET, TOKEN_AUDIENCE);

  private SidecarSpec() {}

  /** In the order in which they must start: nothing runs before the firewall is up. */
  static List<ObjectNode> containers(String sandbox, String template, SidecarSettings settings) {
    ObjectNode proxy = KubeJson.parse(PROXY_CONTAINER);
    ArrayNode env = proxy.withArrayProperty("env");
    env.addObject().put("name", "POSTERN_JAVA_OPTS").put("value", javaOptions());
    env.addObject().put("name", "POSTERN_LOG").put("value", "warn");
    env.addObject().put("name", "POSTERN_SANDBOX").put("value", sandbox);
    env.addObject().put("name", "POSTERN_TEMPLATE").put("value", template);
    String config = settings.transparent() ? TransparentSidecar.CONFIG_FILE : CONFIG_FILE;
    proxy.withArrayProperty("command").add(CONFIG_FOLDER + "/" + config);
    ObjectNode firewall = KubeJson.parse(FIREWALL_CONTAINER);
    if (settings.transparent()) {
      firewall.withArrayProperty("command").add(TransparentSidecar.FIREWALL_FLAG);
    }
    List<ObjectNode> both = List.of(firewall, proxy);
    for (ObjectNode container : both) {
      container.put("image", settings.image());
      if (settings.resources().isObject()) {
        container.set("resources", settings.resources().deepCopy());
      }
    }
    return both;
  }

  static JsonNode volumes() {
    return KubeJson.parse(POD_VOLUMES).path("volumes");
  }

  /** The options are in a resource file, which the benchmark reads too. */
  private static String javaOptions() {
    try (InputStream in =
        Objects.requireNonNull(SidecarSpec.class.getResourceAsStream("jvm.options"))) {
      return new String(in.readAllBytes(), UTF_8)
          .replaceAll("#.*", "")
          .strip()
          .replaceAll("\\s+", " ");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}

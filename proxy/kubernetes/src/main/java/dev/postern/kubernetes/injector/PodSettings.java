package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.engine.toolenv.AddedOptions;
import dev.postern.engine.toolenv.ToolEnvironment;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Topology;
import dev.postern.kubernetes.sidecar.SidecarPod;
import java.net.URI;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Points a Pod's tools at the proxy. Doing so twice changes nothing, and no warning quotes a value.
 */
final class PodSettings {
  private static final String VOLUME = "postern-trust";
  private static final String JAVA = "JAVA_TOOL_OPTIONS";
  private static final String OWN_PREFIX = "POSTERN_OWN_";

  /** The flags that Postern sets, and those that would make the JVM misread its trust store. */
  private static final Pattern JAVA_FLAG =
      Pattern.compile(
          "(?:^|\\s)-D(https?\\.proxy(?:Host|Port)|http\\.nonProxyHosts|aether\\.connector\\.http\\.useSystemProperties|javax\\.net\\.ssl\\.trustStore(?:Type|Password|Provider)?)=(?:\"[^\"]*\"|'[^']*'|\\S)*+");

  private final Map<String, String> variables;
  private final Map<String, AddedOptions> addedOptions;

  private PodSettings(ToolEnvironment tools, Map<String, String> placeholders) {
    variables = tools.variables();
    placeholders.forEach(variables::putIfAbsent);
    addedOptions = tools.addedOptions();
  }

  static PodSettings of(URI proxy, Map<String, String> placeholders) {
    return new PodSettings(new ToolEnvironment(proxy, TrustBundle.FOLDER), placeholders);
  }

  void apply(ObjectNode pod, Topology topology, Set<String> warnings) {
    ObjectNode spec = pod.withObjectProperty("spec");
    addVolume(spec.withArrayProperty("volumes"), TrustBundle.configMap(topology), warnings);
    for (JsonNode container : spec.path("initContainers")) {
      if (!SidecarPod.isOurs(container) && !StartupGate.isGate(container)) {
        configure((ObjectNode) container, warnings);
      }
    }
    spec.path("containers").forEach(container -> configure((ObjectNode) container, warnings));
  }

  /** Makes the proxy the Pod's only resolver. With no search domain, a name is asked as written. */
  static void resolveAt(String address, ObjectNode pod, Set<String> warnings) {
    ObjectNode spec = pod.withObjectProperty("spec");
    ObjectNode ours = spec.objectNode();
    ours.putArray("nameservers").add(address);
    // ClusterFirst is the API server's default, so replacing it needs no warning.
    if (!Set.of("", "ClusterFirst", "None").contains(spec.path("dnsPolicy").asText())) {
      warnings.add("Postern replaced dnsPolicy");
    }
    if (!spec.path("dnsConfig").isEmpty() && !spec.path("dnsConfig").equals(ours)) {
      warnings.add("Postern replaced dnsConfig");
    }
    spec.put("dnsPolicy", "None").set("dnsConfig", ours);
  }

  /** New ephemeral containers get what the Pod's first container got. */
  static void extendToDebuggers(JsonNode old, ObjectNode pod, Set<String> warnings) {
    JsonNode spec = pod.path("spec");
    String proxy = "";
    Map<String, String> placeholders = new TreeMap<>();
    for (JsonNode entry : spec.path("containers").path(0).path("env")) {
      if (name(entry).equals("HTTPS_PROXY")) {
        proxy = value(entry);
      } else if (value(entry).equals(ToolEnvironment.PLACEHOLDER)) {
        placeholders.put(name(entry), ToolEnvironment.PLACEHOLDER);
      }
    }
    if (proxy.isEmpty() || !names(spec.path("volumes")).contains(VOLUME)) {
      return;
    }
    List<String> existing = names(old.path("spec").path("ephemeralContainers"));
    for (JsonNode container : spec.path("ephemeralContainers")) {
      if (!existing.contains(name(container))) {
        of(URI.create(proxy), placeholders).configure((ObjectNode) container, warnings);
      }
    }
  }

  private static void addVolume(ArrayNode volumes, String configMap, Set<String> warnings) {
    ObjectNode ours = volumes.objectNode().put("name", VOLUME);
    ours.putObject("configMap").put("name", configMap);
    int at = names(volumes).indexOf(VOLUME);
    if (at < 0) {
      volumes.add(ours);
    } else if (!name(volumes.path(at).path("configMap")).equals(configMap)) {
      volumes.set(at, ours);
      warnings.add("Postern replaced the volume " + VOLUME);
    }
  }

  private void configure(ObjectNode container, Set<String> warnings) {
    Set<String> replaced = new LinkedHashSet<>();
    setVariables(container, replaced);
    mountTrust(container, replaced);
    replaced.forEach(
        what -> warnings.add("container %s: Postern replaced %s".formatted(name(container), what)));
  }

  /** Keeps the order of the variables, since a later value may refer to an earlier one. */
  private void setVariables(ObjectNode container, Set<String> replaced) {
    List<JsonNode> own = KubeJson.items(container.path("env"));
    List<String> ownNames = names(container.path("env"));
    ArrayNode env = container.putArray("env");
    for (int i = 0; i < own.size(); i++) {
      JsonNode entry = own.get(i);
      String name = name(entry);
      String ours = variables.get(name);
      AddedOptions added = addedOptions.get(name);
      if (ours == null) {
        env.add(entry);
      } else if (added != null) {
        // Of several entries, the last is the one that a container would see.
        if (i == ownNames.lastIndexOf(name)) {
          String merged = added.after(ownPart(entry, ours, env, replaced));
          env.addObject().put("name", name).put("value", merged);
        }
      } else {
        if (!value(entry).equals(ours)) {
          replaced.add(name);
        }
        if (i == ownNames.indexOf(name)) {
          env.addObject().put("name", name).put("value", ours);
        }
      }
    }
    variables.forEach(
        (name, value) -> {
          if (!ownNames.contains(name)) {
            env.addObject().put("name", name).put("value", value);
          }
        });
  }

  private static String ownPart(JsonNode entry, String ours, ArrayNode env, Set<String> replaced) {
    String name = name(entry);
    if (!entry.hasNonNull("valueFrom")) {
      return name.equals(JAVA) ? otherJavaFlags(value(entry), ours, replaced) : value(entry);
    }
    if (entry.findPath("optional").asBoolean()) {
      // A reference to a variable that is not set stays as it is written, and stops the tool.
      replaced.add(name);
      return "";
    }
    env.addObject().put("name", OWN_PREFIX + name).set("valueFrom", entry.path("valueFrom"));
    return "$(" + OWN_PREFIX + name + ")";
  }

  private static String otherJavaFlags(String own, String ours, Set<String> replaced) {
    List<String> ourFlags = Arrays.asList(ours.split(" ", -1));
    return JAVA_FLAG
        .matcher(own)
        .replaceAll(
            flag -> {
              if (!ourFlags.contains(flag.group().strip())) {
                replaced.add("-D" + flag.group(1) + " in " + JAVA);
              }
              return "";
            })
        .strip();
  }

  private static void mountTrust(ObjectNode container, Set<String> replaced) {
    ObjectNode ours =
        container
            .objectNode()
            .put("name", VOLUME)
            .put("mountPath", TrustBundle.FOLDER)
            .put("readOnly", true);
    List<JsonNode> own = KubeJson.items(container.path("volumeMounts"));
    ArrayNode mounts = container.putArray("volumeMounts");
    for (JsonNode mount : own) {
      String path = mount.path("mountPath").asText();
      if (mount.equals(ours) || !(path + "/").startsWith(TrustBundle.FOLDER + "/")) {
        mounts.add(mount);
      } else {
        replaced.add("the mount at " + path);
      }
    }
    if (!own.contains(ours)) {
      mounts.add(ours);
    }
  }

  private static List<String> names(JsonNode list) {
    return KubeJson.items(list).stream().map(PodSettings::name).toList();
  }

  private static String name(JsonNode part) {
    return part.path("name").asText();
  }

  private static String value(JsonNode variable) {
    return variable.path("value").asText();
  }
}

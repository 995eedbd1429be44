package dev.postern.kubernetes.sidecar;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.PolicySource;
import dev.postern.core.policy.PolicyStatus;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import dev.postern.engine.tls.Certificates;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Binding;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** What the sidecars of one namespace mount. */
public final class SidecarFiles {
  private static final String TEMPLATES = "templates.json";

  private SidecarFiles() {}

  /**
   * The config, each template's binding, and only the policies that the namespace uses or that
   * those extend. A policy that failed to load here keeps its {@code stored} text: that is the last
   * good revision, which running sidecars need and an older replica would write back.
   */
  public static Map<String, String> configMap(
      String namespace,
      Map<String, Binding> templates,
      PolicySet policies,
      SidecarSettings settings,
      JsonNode stored)
      throws Misconfigured {
    Map<String, String> files = new TreeMap<>();
    // A sidecar would not start on a folder with no good policy.
    files.put("postern-nothing.yaml", "version: 1\n");
    ObjectNode bindings = settings.config().objectNode();
    JsonNode storedBindings = storedBindings(stored);
    new TreeMap<>(templates)
        .forEach(
            (template, binding) -> {
              Policy policy = policies.find(binding.policy());
              Map<String, String> needed = Map.of();
              if (policy != null && policy.isOpenTo(namespace)) {
                needed = filesOf(policy);
              } else if (policy == null
                  && storedBindings
                      .path(template)
                      .path("policy")
                      .asText()
                      .equals(binding.policy())) {
                needed = lastGood(policies, stored);
              }
              if (!needed.isEmpty()) {
                files.putAll(needed);
                ObjectNode entry = bindings.putObject(template).put("policy", binding.policy());
                binding.extraHosts().forEach(entry.putArray("allow")::add);
              }
            });
    files.put(TEMPLATES, bindings.toPrettyString() + "\n");
    ObjectNode config = config(settings, files);
    if (policies.base() != null) {
      config.put("basePolicy", policies.base());
      Policy base = policies.find(policies.base());
      files.putAll(base != null ? filesOf(base) : lastGood(policies, stored));
    }
    files.put(SidecarSpec.CONFIG_FILE, config.toPrettyString() + "\n");
    files.put(
        TransparentSidecar.CONFIG_FILE, TransparentSidecar.config(config).toPrettyString() + "\n");
    return files;
  }

  private static Map<String, String> filesOf(Policy policy) {
    return policy.parts().stream()
        .map(Policy::source)
        .collect(Collectors.toMap(PolicySource::fileName, PolicySource::text));
  }

  /**
   * By file name, since a file that does not parse gives no policy's name. Nor does it say what it
   * extends, so the other stored policies stay too, as they are now.
   */
  private static Map<String, String> lastGood(PolicySet policies, JsonNode stored) {
    Map<String, String> files = new TreeMap<>();
    for (PolicyStatus file : policies.unloaded()) {
      if (stored.has(file.fileName())) {
        files.put(file.fileName(), stored.path(file.fileName()).asText());
      }
    }
    for (Policy policy : files.isEmpty() ? List.<Policy>of() : policies.all()) {
      if (stored.has(policy.source().fileName())) {
        files.putAll(filesOf(policy));
      }
    }
    return files;
  }

  private static JsonNode storedBindings(JsonNode stored) {
    try {
      return KubeJson.JSON.readTree(stored.path(TEMPLATES).asText());
    } catch (JsonProcessingException e) {
      return MissingNode.getInstance();
    }
  }

  private static ObjectNode config(SidecarSettings settings, Map<String, String> files)
      throws Misconfigured {
    ObjectNode config = settings.config().deepCopy();
    config.put("version", 1).put("listen", "127.0.0.1:3128");
    config.put("admin", "0.0.0.0:" + SidecarSpec.ADMIN_PORT);
    config.put("policy", ".").put("stateDir", SidecarSpec.STATE_FOLDER + "/state");
    ObjectNode audit = config.withObjectProperty("audit");
    if (audit.has("otlp")) {
      // The export needs files to resume from, and they must fit in the volume.
      audit
          .put("file", "/tmp/audit.jsonl")
          .put("rotateSize", "8MiB")
          .put("keep", 3)
          .put("keepFor", "1h")
          .put("stdout", true);
    } else {
      audit.put("file", "-");
    }
    if (settings.auditKeys() != null) {
      audit.put("signingKey", SidecarSpec.CA_FOLDER + "/" + SidecarKeys.AUDIT_KEY);
    }
    int signer = settings.caGenerations().get(0);
    config.putObject("sidecar").put("templates", TEMPLATES);
    config
        .putObject("ca")
        .put("cert", SidecarSpec.CA_FOLDER + "/" + SidecarKeys.certificateFile(signer))
        .put("key", SidecarSpec.CA_FOLDER + "/" + SidecarKeys.keyFile(signer));
    if (config.path("vault") instanceof ObjectNode vault && !vault.isEmpty()) {
      vault
          .withObjectProperty("auth")
          .put("method", "kubernetes")
          .put("tokenFile", SidecarSpec.TOKEN_FOLDER + "/token");
      if (vault.has("caFile")) {
        vault.put("caFile", copy(vault.path("caFile"), "vault.crt", files));
      }
    } else {
      config.remove("vault");
    }
    if (config.path("upstream").path("caFiles") instanceof ArrayNode roots) {
      for (int i = 0; i < roots.size(); i++) {
        roots.set(i, copy(roots.path(i), "upstream-" + i + ".crt", files));
      }
    }
    return config;
  }

  /** Only the certificates, so that no key in the same file reaches a namespace. */
  private static String copy(JsonNode path, String name, Map<String, String> files)
      throws Misconfigured {
    files.put(
        name, Certificates.pem(Pem.read(Path.of(path.asText()), "a trusted CA").certificates()));
    return name;
  }
}

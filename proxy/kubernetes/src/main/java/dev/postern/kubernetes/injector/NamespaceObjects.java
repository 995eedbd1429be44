package dev.postern.kubernetes.injector;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.state.Pem;
import dev.postern.engine.toolenv.JavaTrustStore;
import dev.postern.kubernetes.api.ApiObjects;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Binding;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.binding.Topology;
import dev.postern.kubernetes.sidecar.SidecarFiles;
import dev.postern.kubernetes.sidecar.SidecarKeys;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Brings one namespace's objects up to date. Replicas may do so concurrently: after a write
 * conflict the object is read and edited again.
 */
final class NamespaceObjects {
  private static final Logger LOG = LoggerFactory.getLogger(NamespaceObjects.class);
  static final String SIDECAR_CONFIG = "postern-sidecar";

  private static final int ATTEMPTS = 5;
  private static final int MAX_AUDIT_KEYS = 10;

  private interface Edit {
    void apply(ObjectNode object) throws Misconfigured;
  }

  private final InjectorSettings settings;
  private final Supplier<PolicySet> policies;
  private final Supplier<TrustBundle> trust;
  private final ApiObjects api;
  private final InjectorMetrics metrics;
  private final NetworkPolicies network;

  NamespaceObjects(
      InjectorSettings settings,
      Supplier<PolicySet> policies,
      Supplier<TrustBundle> trust,
      ApiObjects api,
      InjectorMetrics metrics) {
    this.settings = settings;
    this.policies = policies;
    this.trust = trust;
    this.api = api;
    this.metrics = metrics;
    network = new NetworkPolicies(settings.proxy());
  }

  /** Checked before any write, since the webhook does not authenticate its caller. */
  boolean isLabelled(String namespace) {
    return api.list(Kind.NAMESPACE, "", "fieldSelector=metadata.name%3D" + namespace).stream()
        .anyMatch(
            found ->
                KubeJson.label(found, Names.INJECT_LABEL).equals(Names.INJECT_ENABLED)
                    && !KubeJson.isBeingDeleted(found));
  }

  void reconcileCommon(String namespace) throws Misconfigured {
    if (namespace.equals(settings.proxy().namespace()) || namespace.equals("kube-system")) {
      throw new Misconfigured(
          "it runs the proxy or the cluster, which would be cut off (remove the label "
              + Names.INJECT_LABEL
              + ")");
    }
    reconcile(
        Kind.NETWORK_POLICY,
        namespace,
        NetworkPolicies.ORDINARY,
        policy -> policy.set("spec", network.forOrdinaryPods()));
    reconcile(
        Kind.NETWORK_POLICY,
        namespace,
        NetworkPolicies.TEMPLATES,
        policy -> policy.set("spec", network.underTemplates()));
    reconcileTrust(namespace, Topology.NODE, trust.get());
  }

  void reconcileSidecars(String namespace) throws Misconfigured {
    ObjectNode secret = reconcile(Kind.SECRET, namespace, SidecarKeys.SECRET, this::addMissingKeys);
    publishAuditKey(namespace, secret);
    List<X509Certificate> trusted = new ArrayList<>();
    for (int generation : new TreeSet<>(settings.sidecar().caGenerations())) {
      trusted.add(certificate(secret, SidecarKeys.certificateFile(generation)));
    }
    reconcileTrust(namespace, Topology.SIDECAR, TrustBundle.of(trusted));
    // The templates are listed after the ConfigMap is read, so an old list never replaces a newer.
    reconcile(
        Kind.CONFIG_MAP,
        namespace,
        SIDECAR_CONFIG,
        map ->
            SidecarFiles.configMap(
                    namespace,
                    sidecarTemplates(namespace),
                    policies.get(),
                    settings.sidecar(),
                    map.path("data"))
                .forEach(map.putObject("data")::put));
  }

  /** No key is ever replaced or removed: running sidecars use them. */
  private void addMissingKeys(ObjectNode secret) {
    ObjectNode data = secret.withObjectProperty("data");
    Map<String, String> missing = new TreeMap<>();
    for (int generation : settings.sidecar().caGenerations()) {
      if (!data.has(SidecarKeys.certificateFile(generation))) {
        missing.putAll(SidecarKeys.newCa(generation));
      }
    }
    if (settings.sidecar().auditKeys() != null && !data.has(SidecarKeys.AUDIT_KEY)) {
      missing.putAll(SidecarKeys.newAuditKey());
    }
    missing.forEach(
        (file, pem) -> data.put(file, Base64.getEncoder().encodeToString(pem.getBytes(UTF_8))));
  }

  /**
   * Before any sidecar is told to sign with it. Earlier keys stay, for the logs that they signed.
   */
  private void publishAuditKey(String namespace, JsonNode secret) throws Misconfigured {
    String configMap = settings.sidecar().auditKeys();
    if (configMap == null) {
      return;
    }
    String key = SidecarKeys.publicAuditKey(secret);
    reconcile(
        Kind.CONFIG_MAP,
        settings.proxy().namespace(),
        configMap,
        map -> {
          ObjectNode files = map.withObjectProperty("data");
          String known = files.path(namespace + ".pub").asText();
          if (known.contains(key)) {
            return;
          }
          // Or one namespace could fill the ConfigMap that all of them need.
          if (known.length() >= MAX_AUDIT_KEYS * key.length()) {
            throw new Misconfigured(
                "it has had too many audit keys (move the old ones out of " + configMap + ")");
          }
          files.put(namespace + ".pub", key + known);
        });
  }

  private Map<String, Binding> sidecarTemplates(String namespace) {
    Map<String, Binding> bindings = new TreeMap<>();
    for (JsonNode template : api.list(Kind.TEMPLATE, namespace, "")) {
      try {
        if (TemplateAdmission.isSidecar(template)) {
          bindings.put(
              KubeJson.name(template),
              Binding.of(namespace, KubeJson.annotations(template), settings.defaultPolicies()));
        }
      } catch (Refused e) {
        LOG.warn(
            "The sidecars of {}/{} get no policy: {}",
            namespace,
            KubeJson.name(template),
            e.detail());
      }
    }
    return bindings;
  }

  private void reconcileTrust(String namespace, Topology topology, TrustBundle bundle)
      throws Misconfigured {
    reconcile(
        Kind.CONFIG_MAP,
        namespace,
        TrustBundle.configMap(topology),
        map -> {
          ObjectNode data = map.objectNode();
          bundle.textFiles().forEach(data::put);
          // A JVM trust store holds its creation time, so only its length can be compared.
          if (!map.path("data").equals(data)
              || map.path("binaryData").path(JavaTrustStore.FILE_NAME).asText().length()
                  != bundle.javaStoreBase64().length()) {
            map.set("data", data);
            map.putObject("binaryData").put(JavaTrustStore.FILE_NAME, bundle.javaStoreBase64());
          }
        });
  }

  private ObjectNode reconcile(Kind kind, String namespace, String name, Edit edit)
      throws Misconfigured {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      ObjectNode stored = api.get(kind, namespace, name);
      ObjectNode wanted = stored == null ? blank(kind, namespace, name) : stored.deepCopy();
      edit.apply(wanted);
      if (wanted.equals(stored)) {
        return wanted;
      }
      if (api.write(kind, namespace, wanted)) {
        LOG.info("Wrote {} {}/{}", kind.title, namespace, name);
        metrics.wrote(kind);
        return wanted;
      }
    }
    throw new Misconfigured("something else keeps changing " + kind.title + " " + name);
  }

  private static ObjectNode blank(Kind kind, String namespace, String name) {
    ObjectNode object = KubeJson.blank(kind, namespace, name);
    object
        .withObjectProperty("metadata")
        .putObject("labels")
        .put("app.kubernetes.io/managed-by", "postern");
    return object;
  }

  private static X509Certificate certificate(JsonNode secret, String file) throws Misconfigured {
    try {
      return Pem.certificate(Base64.getDecoder().decode(secret.path("data").path(file).asText()));
    } catch (CertificateException e) {
      throw new Misconfigured(
          "the Secret "
              + SidecarKeys.SECRET
              + " has no certificate in "
              + file
              + " (delete it to have a new one made)",
          e);
    }
  }
}

package dev.postern.kubernetes.injector;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.app.config.InjectorConfigLoader;
import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.toolenv.ToolEnvironment;
import dev.postern.kubernetes.api.ApiReader;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Names;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The decisions, with the API server's objects in a map. */
class AdmissionTest {
  private static final String NS = "agents";
  private static final String CONFIG =
      """
      version: 1
      tls: {cert: tls.crt, key: tls.key}
      policy: policy.yaml
      caCert: ca.crt
      defaultPolicies: {"*": default}
      sidecar: {namespaces: [agents], image: postern.example/postern:1}
      """;
  private static final String POLICY =
      """
      version: 1
      name: default
      namespaces: ["*"]
      delegate: ["*.corp.example"]
      allow: [{host: api.corp.example, credential: api}]
      credentials:
        api: {fromEnv: API, inject: bearer, placeholderEnv: API_KEY}
      """;

  private final Map<String, ObjectNode> stored = new HashMap<>();
  private final List<String> prepared = new ArrayList<>();
  private final Set<String> warnings = new LinkedHashSet<>();
  private boolean apiServerIsDown;
  private TemplateAdmission templates;
  private PodAdmission pods;

  @BeforeEach
  void wire(@TempDir Path folder) throws Exception {
    InjectorSettings settings =
        InjectorConfigLoader.load(Files.writeString(folder.resolve("injector.yaml"), CONFIG));
    PolicySet policies = PolicyLoader.load(Files.writeString(settings.policy(), POLICY));
    ApiReader cluster =
        new ApiReader() {
          @Override
          public ObjectNode get(Kind kind, String namespace, String name) {
            if (apiServerIsDown) {
              throw new KubernetesClientException("down");
            }
            return stored.get(kind + "/" + name);
          }

          @Override
          public List<JsonNode> list(Kind kind, String namespace, String query) {
            return stored.entrySet().stream()
                .filter(entry -> entry.getKey().startsWith(kind + "/"))
                .<JsonNode>map(Map.Entry::getValue)
                .toList();
          }
        };
    templates = new TemplateAdmission(settings, () -> policies, cluster);
    pods =
        new PodAdmission(
            settings,
            () -> policies,
            cluster,
            templates,
            (namespace, topology) -> prepared.add(namespace));
    stored.put("SERVICE/postern", json("{'spec': {'clusterIP': '10.96.0.9'}}"));
  }

  @Test
  void everyContainerGetsTheSettingsOnce() throws Refused {
    ObjectNode pod =
        create(
            json("{'spec': {'initContainers': [{'name': 'i'}], 'containers': [{'name': 'c'}]}}"));

    for (String container : List.of("/spec/initContainers/0", "/spec/containers/0")) {
      assertThat(env(pod.at(container)))
          .containsEntry("HTTPS_PROXY", "http://10.96.0.9:3128")
          .containsEntry("API_KEY", ToolEnvironment.PLACEHOLDER);
      assertThat(pod.at(container + "/volumeMounts/0/mountPath").asText())
          .isEqualTo("/etc/postern/trust");
    }
    assertThat(create(pod.deepCopy())).isEqualTo(pod);
    assertThat(warnings).isEmpty();
  }

  @Test
  void ownSettingsAreReplacedWithAWarningAndOtherJavaFlagsKept() throws Refused {
    ObjectNode pod =
        create(
            json(
                """
        {'spec': {'containers': [{'name': 'c', 'env': [
          {'name': 'HTTPS_PROXY', 'value': 'http://u:hunter2@old.test'}, {'name': 'HTTPS_PROXY', 'value': 'x'},
          {'name': 'JAVA_TOOL_OPTIONS', 'value': '-Dhttps.proxyHost=old.test -Xmx1g'}]}]}}
        """));

    assertThat(env(pod.at("/spec/containers/0")).get("JAVA_TOOL_OPTIONS"))
        .startsWith("-Xmx1g -Dhttps.proxyHost=10.96.0.9 ")
        .doesNotContain("old.test");
    assertThat(create(pod.deepCopy())).isEqualTo(pod);
    assertThat(warnings)
        .containsExactly(
            "container c: Postern replaced HTTPS_PROXY",
            "container c: Postern replaced -Dhttps.proxyHost in JAVA_TOOL_OPTIONS");
  }

  @Test
  void javaFlagsFromAConfigMapAreKept() throws Refused {
    ObjectNode pod =
        create(
            json(
                "{'spec': {'containers': [{'env': [{'name': 'JAVA_TOOL_OPTIONS', 'valueFrom': {'configMapKeyRef': {'name': 'm', 'key': 'k'}}}]}]}}"));

    JsonNode env = pod.at("/spec/containers/0/env");
    assertThat(env.at("/0/valueFrom/configMapKeyRef/key").asText()).isEqualTo("k");
    assertThat(env.at("/1/value").asText()).startsWith("$(" + env.at("/0/name").asText() + ") -D");
    assertThat(create(pod.deepCopy())).isEqualTo(pod);
  }

  @Test
  void aDebugContainerGetsThemToo() throws Refused {
    ObjectNode old = create(ordinaryPod());
    ObjectNode pod = old.deepCopy();
    pod.withArray("/spec/ephemeralContainers").addObject().put("name", "debug");

    pods.mutate(review(pod, old));

    assertThat(env(pod.at("/spec/ephemeralContainers/0")))
        .isEqualTo(env(pod.at("/spec/containers/0")));
  }

  @Test
  void aDryRunPreparesNothing() throws Refused {
    pods.mutate(new AdmissionRequest(NS, ordinaryPod(), null, true, "alice", warnings));
    assertThat(prepared).isEmpty();

    create(ordinaryPod());
    assertThat(prepared).containsExactly(NS);
  }

  @Test
  void otherNetworksAreRefused() {
    assertThatThrownBy(() -> create(json("{'spec': {'hostNetwork': true}}")))
        .hasMessageContaining("Remove hostNetwork");
    assertThatThrownBy(() -> create(annotated(ordinaryPod(), "k8s.v1.cni.cncf.io/networks", "lan")))
        .hasMessageContaining("another network");
  }

  @Test
  void aPodCannotChooseItsAddress() {
    for (String key : List.of("ipAddrs", "ipAddrsNoIpam", "allowedSourcePrefixes")) {
      assertThatThrownBy(
              () -> create(annotated(ordinaryPod(), "cni.projectcalico.org/" + key, "[]")))
          .hasMessageContaining("another Pod");
    }
  }

  @Test
  void theTemplateComesFromTheSandboxAndNotFromThePod() throws Refused {
    apply(template("plain"), null);
    apply(sidecarTemplate("wide"), null);

    ObjectNode pod =
        create(
            annotated(
                annotated(podOf("plain"), Names.TEMPLATE_REF, "wide"), Names.TOPOLOGY, "sidecar"));

    assertThat(pod.path("spec").has("initContainers")).isFalse();
    assertThat(KubeJson.label(pod, Names.TEMPLATE_HASH)).isEqualTo(Names.templateHash("plain"));
    assertThatThrownBy(() -> create(labelled(podOf("plain"), "wide")))
        .hasMessageContaining("disagrees");
    assertThatThrownBy(() -> create(labelled(ordinaryPod(), "wide")))
        .hasMessageContaining("only for the Pods of a Sandbox");
    ObjectNode stale = podOf("plain");
    stale.withObject("/metadata/ownerReferences/0").put("uid", "other");
    assertThatThrownBy(() -> create(stale)).hasMessageContaining("does not exist with that UID");
  }

  @Test
  void aSidecarPodUsesItsOwnProxyAndTrust() throws Refused {
    apply(sidecarTemplate("wide"), null);

    ObjectNode pod = create(podOf("wide"));

    assertThat(env(pod.at("/spec/containers/0")))
        .containsEntry("HTTPS_PROXY", "http://127.0.0.1:3128");
    assertThat(env(pod.at("/spec/initContainers/1")))
        .doesNotContainKey("HTTPS_PROXY")
        .containsEntry("POSTERN_SANDBOX", "wide");
    assertThat(pod.at("/spec/volumes").findValuesAsText("name")).contains("postern-sidecar-trust");
    assertThat(create(pod.deepCopy())).isEqualTo(pod);
    assertThatThrownBy(() -> templates.check("other", stored.get("TEMPLATE/wide"), warnings))
        .hasMessageContaining("sidecar.namespaces");
  }

  @Test
  void podThatTheProxyWouldDenyForItsPooledSandboxIsRefused() {
    ObjectNode pod = podOf("plain");
    String pool = "{'apiVersion': 'extensions.agents.x-k8s.io/v1beta1', 'kind': 'SandboxWarmPool'}";
    stored.put(
        "SANDBOX/plain", json("{'metadata': {'uid': 'u1', 'ownerReferences': [" + pool + "]}}"));

    assertThatThrownBy(() -> create(pod)).hasMessageContaining("names no template");
  }

  @Test
  void aRunningPodCannotBeMoved() throws Refused {
    apply(template("plain"), null);
    ObjectNode pod = create(podOf("plain"));
    ObjectNode orphan = pod.deepCopy();
    orphan.withObject("/metadata").remove("ownerReferences");
    ObjectNode adopted = podOf("plain");

    assertThatThrownBy(() -> pods.validate(review(labelled(pod.deepCopy(), "wide"), pod)))
        .hasMessageContaining("cannot be changed");
    assertThatThrownBy(() -> pods.validate(review(orphan, pod)))
        .hasMessageContaining("cannot be changed");
    assertThatThrownBy(() -> pods.validate(review(adopted, ordinaryPod())))
        .hasMessageContaining("disagrees");

    stored
        .get("SANDBOX/plain")
        .withObject("/metadata")
        .put("deletionTimestamp", "2026-01-01T00:00:00Z");
    pods.validate(review(orphan, pod));
  }

  @Test
  void aTemplateThatPredatesTheLabelHasNoPodsUntilItIsUpdated() throws Refused {
    stored.put("TEMPLATE/old", template("old"));
    assertThatThrownBy(() -> create(podOf("old")))
        .hasMessageContaining("has no spec.networkPolicy");

    JsonNode filled = apply(template("old"), template("old")).at("/spec/networkPolicy");

    assertThat(filled.at("/ingress/0/from/0/podSelector/matchLabels/app").asText())
        .isEqualTo("sandbox-router");
    assertThat(filled.at("/egress/0/ports/0/port").asInt()).isEqualTo(3128);
    assertThat(env(create(podOf("old")).at("/spec/containers/0"))).containsKey("HTTPS_PROXY");
  }

  @Test
  void anyWideningOfTheEgressIsRefused() throws Refused {
    ObjectNode closed = apply(template("t"), null);
    List<Consumer<ObjectNode>> widenings =
        List.of(
            rule -> rule.remove("to"),
            rule -> rule.putArray("ports"),
            rule -> rule.withObject("/ports/0").put("endPort", 9999),
            rule -> rule.withObject("/ports/0").put("protocol", "UDP"),
            rule -> rule.withObject("/to/0").remove("podSelector"),
            rule -> rule.withObject("/to/0").putObject("namespaceSelector"),
            rule -> rule.withArray("/to").add(json("{'ipBlock': {'cidr': '0.0.0.0/0'}}")));
    for (Consumer<ObjectNode> widen : widenings) {
      ObjectNode open = closed.deepCopy();
      widen.accept(open.withObject("/spec/networkPolicy/egress/0"));
      assertThatThrownBy(() -> templates.validate(review(open, closed)))
          .hasMessageContaining("write egress: " + closed.at("/spec/networkPolicy/egress"));
    }
    closed.withObject("/spec").put("networkPolicyManagement", "Unmanaged");
    assertThatThrownBy(() -> apply(closed, null))
        .hasMessageContaining("networkPolicyManagement: Managed");
  }

  @Test
  void aWrongTemplateIsRefusedButCanStillLoseItsFinalizer() throws Refused {
    ObjectNode wrong = annotated(template("t"), Names.ALLOW, "elsewhere.test");
    assertThatThrownBy(() -> apply(wrong, null)).hasMessageContaining("*.corp.example");

    ObjectNode old = wrong.deepCopy();
    old.withArray("/metadata/finalizers").add("example.test/hold");
    assertThat(apply(wrong.deepCopy(), old)).isEqualTo(wrong);
  }

  @Test
  void theTopologyIsFrozenEvenAcrossADeletion() throws Refused {
    ObjectNode node = apply(template("t"), null);
    assertThatThrownBy(() -> apply(sidecarTemplate("t"), node))
        .hasMessageContaining("cannot be changed");

    stored.put("POD/p", create(podOf("t")));
    assertThatThrownBy(() -> apply(sidecarTemplate("t"), null))
        .hasMessageContaining("has no sidecar");
  }

  @Test
  void aNameWithTheHashOfASidecarTemplateGetsNoPods() throws Refused {
    apply(sidecarTemplate("costarring"), null);
    apply(template("liquid"), null);

    assertThatThrownBy(() -> create(podOf("liquid"))).hasMessageContaining("same name hash");
  }

  @Test
  void aClaimsPoolAndASandboxsTemplateAreFrozen() throws Refused {
    ObjectNode claim = json("{'spec': {'warmPoolRef': {'name': 'a'}}}");
    ImmutableFields.ofClaim(review(annotated(claim.deepCopy(), "note", "x"), claim));
    assertThatThrownBy(
            () ->
                ImmutableFields.ofClaim(
                    review(json("{'spec': {'warmPoolRef': {'name': 'b'}}}"), claim)))
        .hasMessageContaining("warmPoolRef");

    ObjectNode sandbox = annotated(json("{}"), Names.TEMPLATE_REF, "a");
    ImmutableFields.ofSandbox(review(sandbox, json("{}")));
    assertThatThrownBy(() -> ImmutableFields.ofSandbox(review(json("{}"), sandbox)))
        .hasMessageContaining("cannot be changed");
  }

  @Test
  void whatCannotBeLookedUpIsRefused() throws Refused {
    Admission admission =
        new Admission(
            pods,
            templates,
            new PolicyAdmission(null, null),
            new ConsentAdmission(null),
            new InjectorMetrics());
    ObjectNode review =
        json("{'request': {'uid': 'u', 'namespace': 'agents', 'operation': 'CREATE'}}");
    review.withObject("/request").set("object", ordinaryPod());
    byte[] body = review.toString().getBytes(UTF_8);
    assertThat(admission.answer("/pods", body).at("/response/allowed").asBoolean()).isTrue();

    apiServerIsDown = true;

    assertThat(admission.answer("/pods", body).at("/response/allowed").asBoolean(true)).isFalse();
    assertThatThrownBy(() -> admission.answer("/pods", new byte[0])).isInstanceOf(Refused.class);
  }

  private ObjectNode create(ObjectNode pod) throws Refused {
    pods.mutate(review(pod, null));
    pods.validate(review(pod, null));
    return pod;
  }

  private ObjectNode apply(ObjectNode template, ObjectNode old) throws Refused {
    templates.mutate(review(template, old));
    templates.validate(review(template, old));
    stored.put("TEMPLATE/" + KubeJson.name(template), template);
    return template;
  }

  private AdmissionRequest review(ObjectNode object, ObjectNode old) {
    return new AdmissionRequest(NS, object, old, false, "alice", warnings);
  }

  /** Of a Sandbox that has the template's name. */
  private ObjectNode podOf(String template) {
    stored.put(
        "SANDBOX/" + template,
        annotated(json("{'metadata': {'uid': 'u1'}}"), Names.TEMPLATE_REF, template));
    ObjectNode pod = ordinaryPod();
    pod.withArray("/metadata/ownerReferences")
        .add(
            json("{'apiVersion': 'agents.x-k8s.io/v1beta1', 'kind': 'Sandbox', 'uid': 'u1'}")
                .put("name", template));
    return pod;
  }

  private static ObjectNode ordinaryPod() {
    return json(
        "{'spec': {'automountServiceAccountToken': false, 'securityContext': {'runAsUser': 1000}, 'containers': [{'name': 'c'}]}}");
  }

  private static ObjectNode template(String name) {
    ObjectNode template = json("{'metadata': {'name': '" + name + "'}}");
    template.withObject("/spec").set("podTemplate", ordinaryPod());
    return template;
  }

  private static ObjectNode sidecarTemplate(String name) {
    return annotated(template(name), Names.TOPOLOGY, "sidecar");
  }

  private static ObjectNode annotated(ObjectNode object, String key, String value) {
    object.withObject("/metadata/annotations").put(key, value);
    return object;
  }

  private static ObjectNode labelled(ObjectNode pod, String template) {
    pod.withObject("/metadata/labels").put(Names.TEMPLATE_HASH, Names.templateHash(template));
    return pod;
  }

  /** Throws if a name is there twice. */
  private static Map<String, String> env(JsonNode container) {
    return KubeJson.items(container.path("env")).stream()
        .collect(
            Collectors.toMap(
                entry -> entry.path("name").asText(), entry -> entry.path("value").asText()));
  }

  private static ObjectNode json(String text) {
    return KubeJson.parse(text.replace('\'', '"'));
  }
}

package dev.postern.blackbox;

import static dev.postern.kit.Installation.SYSTEM;
import static dev.postern.kit.Installation.secretOf;
import static dev.postern.kit.Mounts.named;
import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static dev.postern.kit.Tenant.RESTRICTED;
import static dev.postern.kit.Tenant.podOf;
import static dev.postern.kit.Tenant.podSpec;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.kit.Installation;
import dev.postern.kit.KubeApi;
import dev.postern.kit.Lab;
import dev.postern.kit.Mounts;
import dev.postern.kit.Tenant;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the API server stores and refuses, with the injector as its webhook. */
abstract class KubeAdmissionTest {
  static final String WEBHOOK = "injector.postern.dev";
  static final AtomicInteger names = new AtomicInteger();
  static Installation kube;
  static Tenant tenant;

  @BeforeAll
  static void start(Installation shared) {
    kube = shared;
    tenant = kube.tenant("admission");
    tenant.template("python", "postern/policy: coding").object();
  }

  @Test
  void nodePodGetsSettingsAndTrustButNoProxyOrPrivilege() {
    JsonNode pod = tenant.pod("plain", "python", RESTRICTED).object();
    JsonNode agent = pod.at("/spec/containers/0");
    Mounts mounts = new Mounts(kube.lab, kube.cluster, pod, agent);
    String service =
        kube.api.get(SYSTEM, "services/postern").object().at("/spec/clusterIP").asText();
    String ca = kube.injector.mounts().read("/etc/postern/ca/ca.crt").strip();

    assertThat(Stream.of("HTTPS_PROXY", "https_proxy", "http_proxy").map(n -> value(agent, n)))
        .containsOnly("http://" + service + ":3128");
    for (String name : List.of("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")) {
      assertThat(mounts.read(value(agent, name)).contains(ca)).as(name).isTrue();
    }
    String store = value(agent, "JAVA_TOOL_OPTIONS").replaceFirst(".*trustStore=(\\S+).*", "$1");
    assertThat(mounts.file(store)).isNotEmptyFile();
    assertThat(value(agent, "API_TOKEN")).isNotBlank().isNotEqualTo(secretOf("admission"));
    assertThat(pod.at("/spec/containers")).hasSize(1);
    assertThat(pod.at("/spec/initContainers").findValuesAsText("name"))
        .containsExactly("postern-wait");
    assertThat(pod.at("/spec/volumes")).isNotEmpty().allMatch(volume -> volume.has("configMap"));
    // The namespace does enforce the level that this Pod passed.
    assertThat(tenant.pod("root", "python", RESTRICTED.replace("1000", "0")).refusal())
        .contains("PodSecurity");
  }

  @Test
  void variableThatThePodSetsIsReplacedOnceWithAWarning() {
    String own =
        "env: [{name: HTTPS_PROXY, value: mine}, {name: SSL_CERT_FILE, value: mine}, {name: KEPT, value: mine}],";

    KubeApi.Answer answer = tenant.pod("opinionated", "python", podSpec("", own));

    JsonNode agent = answer.object().at("/spec/containers/0");
    assertThat(agent.path("env").findValuesAsText("name")).doesNotHaveDuplicates();
    assertThat(value(agent, "HTTPS_PROXY")).endsWith(":3128");
    assertThat(value(agent, "KEPT")).isEqualTo("mine");
    assertThat(answer.warnings()).contains("HTTPS_PROXY", "SSL_CERT_FILE").doesNotContain("KEPT");
  }

  @Test
  void copyOfAStoredPodIsLeftAsItIs() {
    JsonNode stored = tenant.ordinaryPod("original", RESTRICTED).object();
    ObjectNode copy = stored.deepCopy();
    copy.putObject("metadata").put("name", "copy");

    KubeApi.Answer answer = kube.api.create("admission", "pods", copy);

    assertThat(answer.object().path("spec")).isEqualTo(stored.path("spec"));
    assertThat(answer.warnings()).isEmpty();
  }

  @Test
  void dryRunShowsTheResultAndWritesNothing() {
    String pod = podOf(tenant.sandbox("dry", "python"), "", RESTRICTED);
    long before = injectorsWrites("admission");

    JsonNode shown = kube.api.create("admission", "pods?dryRun=All", pod).object();

    assertThat(value(shown.at("/spec/containers/0"), "HTTPS_PROXY")).endsWith(":3128");
    assertThat(kube.api.get("admission", "pods/dry").status()).isEqualTo(404);
    assertThat(injectorsWrites("admission")).isPositive().isEqualTo(before);
  }

  @Test
  void withoutTheInjectorDeletionsFinishAndOnlyUnlabelledNamespacesTakePods() {
    Tenant other = kube.tenant("unlabelled", "");
    tenant.template("leaving", "").object();
    tenant.pod("leaving", "leaving", RESTRICTED).object();
    tenant.claim("leaving", "leaving", "");
    List<String> deleted =
        Stream.of("pods", "sandboxclaims", "sandboxes", "sandboxtemplates")
            .map(kind -> kind + "/leaving")
            .toList();
    for (String object : deleted) {
      kube.api
          .patch("admission", object, "{'metadata': {'finalizers': ['example.test/hold']}}")
          .object();
    }
    kube.injector.stop();
    try {
      deleted.forEach(KubeAdmissionTest::assertCanLoseOnlyItsFinalizer);
      assertThat(tenant.ordinaryPod("unseen", RESTRICTED).refusal()).contains("failed calling");
      assertThat(tenant.template("unseen", "").refusal()).contains("failed calling");
      assertThat(other.ordinaryPod("free", RESTRICTED).object().toString())
          .doesNotContain("HTTPS_PROXY");
    } finally {
      kube.injector.start().probed();
    }
    assertThat(tenant.ordinaryPod("unseen", RESTRICTED).object().toString())
        .contains("HTTPS_PROXY");
  }

  @Test
  void templateWithNoNetworkPolicyGetsOneThatReachesOnlyTheProxy() {
    JsonNode policy =
        kube.api.get("admission", "sandboxtemplates/python").object().at("/spec/networkPolicy");

    assertReachesOnlyTheProxy(policy);
    assertThat(policy.path("ingress").toString()).contains("sandbox-router");
  }

  @Test
  void namespacesPolicyAndTrustComeBackWhenDeletedOrChanged() {
    kube.tenant("upkeep");
    String policy = "networkpolicies/postern-egress";
    JsonNode kept = kube.api.get("upkeep", policy).object().path("spec");
    assertReachesOnlyTheProxy(kept);
    assertThat(kept.path("policyTypes").toString()).contains("Egress");

    kube.api.patch("upkeep", policy, "{'spec': {'egress': [{}]}}").object();
    kube.api.delete("upkeep", "configmaps/postern-trust");

    eventually().until(() -> kube.api.get("upkeep", policy).object().path("spec").equals(kept));
    kube.api.await("upkeep", "configmaps/postern-trust");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                          | networkPolicyManagement: Unmanaged, | Managed
          ''                          | networkPolicy: {egress: [{}]},      | networkPolicy
          '' | networkPolicy: {egress: [{to: [{ipBlock: {cidr: 0.0.0.0/0}}]}]}, | networkPolicy
          postern/polcy: coding       | ''                                  | postern/policy
          postern/policy: nonesuch    | ''                                  | nonesuch
          postern/policy: red-team    | ''                                  | open to namespace admission
          postern/topology: side      | ''                                  | node or sidecar
          postern/allow: a..test      | ''                                  | not a host
          postern/policy: coding, postern/allow: other.test | ''            | *.docs.test
          """)
  void wrongTemplateIsRefusedAtApply(String annotations, String spec, String advice) {
    String name = "wrong-" + names.incrementAndGet();

    assertThat(tenant.template(name, annotations, spec, RESTRICTED).refusal())
        .contains(WEBHOOK, advice);
  }

  @Test
  void storedTemplateCannotBeOpenedOrChangeItsTopology() {
    Tenant listed = kube.tenant("side-b");
    listed.template("python", "").object();
    String template = "sandboxtemplates/python";
    String open = "{'spec': {'networkPolicy': {'egress': [{}]}}}";

    assertThat(kube.api.patch("side-b", template, open).refusal()).contains("networkPolicy");
    assertThat(listed.annotate(template, "postern/topology", "sidecar").refusal())
        .contains("postern/topology");
  }

  @Test
  void hostNetworkPodIsRefused() {
    Tenant lax = kube.tenant("lax", "postern/inject: enabled");

    assertThat(lax.ordinaryPod("host", podSpec("hostNetwork: true,", "")).refusal())
        .contains(WEBHOOK, "hostNetwork");
  }

  @Test
  void podOfATemplateThatPredatesTheLabelIsRefusedUntilThatIsClosed() {
    Tenant old = kube.tenant("predates", "");
    old.template("python", "").object();
    String pod = podOf(old.sandbox("agent", "python"), "", RESTRICTED);
    old.inject("enabled");
    kube.api.await("predates", "configmaps/postern-trust");

    assertThat(kube.api.create("predates", "pods", pod).refusal()).contains(WEBHOOK, "python");

    old.annotate("sandboxtemplates/python", "postern/policy", "coding").object();
    assertThat(kube.api.create("predates", "pods", pod).object().toString()).contains("API_TOKEN");
  }

  @Test
  void sandboxCannotBeMovedUnderAnotherTemplate() {
    tenant.template("other", "").object();
    tenant.pod("settled", "python", RESTRICTED).object();
    tenant.claim("task", "python", "");
    String pool = "{'spec': {'warmPoolRef': {'name': 'other'}}}";
    String label =
        "{'metadata': {'labels': {'agents.x-k8s.io/sandbox-template-ref-hash': '%s'}}}"
            .formatted(Tenant.hash("other"));
    String reference = "agents.x-k8s.io/sandbox-template-ref";
    String mislabelled =
        podOf(tenant.sandbox("mislabelled", "python"), "", RESTRICTED)
            .replace(Tenant.hash("python"), Tenant.hash("other"));

    assertThat(kube.api.patch("admission", "sandboxclaims/task", pool).refusal())
        .contains(WEBHOOK, "warmPoolRef");
    assertThat(tenant.annotate("sandboxes/settled", reference, "other").refusal())
        .contains(WEBHOOK);
    assertThat(kube.api.patch("admission", "pods/settled", label).refusal()).contains(WEBHOOK);
    assertThat(kube.api.create("admission", "pods", mislabelled).refusal()).contains(WEBHOOK);
    assertThat(tenant.annotate("sandboxclaims/task", "note", "harmless").succeeded()).isTrue();
  }

  @Test
  void shippedExamplesApplyAndSoDoTheirPods() {
    Tenant examples = kube.tenant("side-c");

    for (String file : List.of("template-node", "template-sidecar")) {
      JsonNode template = example(file, "sandboxtemplates");
      String name = template.at("/metadata/name").asText();
      String spec = template.at("/spec/podTemplate/spec").toString();
      JsonNode pod = examples.pod(name, name, spec.substring(1, spec.length() - 1)).object();
      assertThat(pod.at("/spec/initContainers")).hasSize(file.endsWith("sidecar") ? 2 : 1);
    }
    JsonNode pool = example("warm-pool", "sandboxwarmpools");
    assertThat(example("claim", "sandboxclaims").at("/spec/warmPoolRef/name"))
        .isEqualTo(pool.at("/metadata/name"));
  }

  static void assertCanLoseOnlyItsFinalizer(String object) {
    kube.api.delete("admission", object);
    for (String change :
        List.of(
            "'labels': {'a': 'b'}",
            "'annotations': {'a': 'b'}",
            "'ownerReferences': [{'apiVersion': 'v1', 'kind': 'Pod', 'name': 'a', 'uid': 'b'}]")) {
      assertThat(kube.api.patch("admission", object, "{'metadata': {" + change + "}}").refusal())
          .contains("failed calling");
    }
    kube.api.patch("admission", object, "{'metadata': {'finalizers': null}}").object();
    assertThat(kube.api.get("admission", object).status()).isEqualTo(404);
  }

  static JsonNode example(String name, String resource) {
    Path file = Lab.checkout().resolve("deploy/kubernetes/examples/" + name + ".yaml");
    String yaml = unchecked(() -> Files.readString(file));
    return kube.api.create("side-c", resource + "?fieldValidation=Strict", yaml).object();
  }

  static void assertReachesOnlyTheProxy(JsonNode policy) {
    JsonNode proxy = kube.api.get(SYSTEM, "daemonsets/postern").object();
    assertThat(policy.path("egress")).hasSize(1);
    JsonNode rule = policy.at("/egress/0");
    assertThat(rule.path("to")).hasSize(1);
    assertThat(rule.at("/to/0/podSelector/matchLabels"))
        .isEqualTo(proxy.at("/spec/template/metadata/labels"));
    assertThat(rule.at("/to/0/namespaceSelector").toString()).contains(SYSTEM);
    assertThat(rule.path("ports").findValuesAsText("port")).containsExactly("3128");
  }

  static long injectorsWrites(String namespace) {
    return kube.cluster.eventsOf(SYSTEM, "postern-injector").stream()
        .filter(event -> event.path("stage").asText().equals("RequestReceived"))
        .filter(event -> event.at("/objectRef/namespace").asText().equals(namespace))
        .filter(event -> !event.path("verb").asText().matches("get|list|watch"))
        .count();
  }

  static String value(JsonNode container, String variable) {
    return named(container.path("env"), variable).path("value").asText();
  }
}

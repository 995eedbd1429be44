package dev.postern.blackbox;

import static dev.postern.kit.Installation.SYSTEM;
import static dev.postern.kit.Installation.awaitOutcome;
import static dev.postern.kit.Tenant.RESTRICTED;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Installation;
import dev.postern.kit.KubeApi;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Tenant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The chart, as Helm installs and upgrades it, and what its two ServiceAccounts can do. */
abstract class KubeChartTest {
  static Installation kube;

  @BeforeAll
  static void start(Installation shared) {
    kube = shared;
  }

  @Test
  void upgradeKeepsEveryKeyAndBringsItsPolicyToRunningPods() {
    Tenant tenant = kube.tenant("upgraded");
    tenant.template("python", "postern/policy: coding").object();
    Sandbox sandbox = kube.in(tenant.runningPod("before", "python", kube.newAddress()));
    assertThat(sandbox.get(kube.origin, "/editable/upgraded").outcome())
        .isEqualTo("403 path_not_allowed");
    List<JsonNode> before = keysAndPodTemplates();

    kube.upgrade("/upgraded");

    assertThat(keysAndPodTemplates().equals(before)).as("keys and Pods are as they were").isTrue();
    awaitOutcome(sandbox, kube.origin, "/editable/upgraded", "200");
    assertThat(tenant.pod("after", "python", RESTRICTED).object().toString())
        .contains("HTTPS_PROXY");
  }

  @Test
  void defaultPolicyLetsATemplateAddAnyPublicHost() {
    Tenant tenant = kube.tenant("defaults");
    tenant.template("python", "postern/allow: anything.example").object();
    Sandbox sandbox = kube.in(tenant.runningPod("one", "python", kube.newAddress()));

    // The lab's hosts are on loopback, so one that the policy allows fails at the next check.
    assertThat(sandbox.get(kube.lab.site("anything.example", 443), "/").outcome())
        .isEqualTo("403 private_address");
    assertThat(sandbox.get(kube.origin, "/own").outcome()).isEqualTo("403 host_not_allowed");
  }

  @Test
  void proxyLogsInToVaultAsItsServiceAccount() {
    Tenant tenant = kube.tenant("login");
    tenant.template("python", "postern/policy: coding").object();
    Sandbox sandbox = kube.in(tenant.runningPod("one", "python", kube.newAddress()));

    assertThat(sandbox.get(kube.origin, "/own").outcome()).isEqualTo("200");

    JsonNode auth = kube.vault.answers("read", "secret/data/agents/login/api").get(0).path("auth");
    assertThat(auth.at("/metadata/service_account_namespace").asText()).isEqualTo(SYSTEM);
    assertThat(auth.at("/metadata/service_account_name").asText()).isEqualTo("postern");
    assertThat(kube.vault.admits("postern", kube.cluster.token("login", "default", ""))).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"postern", "postern-injector"})
  void programIsNeverForbiddenWhatItAsksFor(String account) {
    assertThat(kube.cluster.eventsOf(SYSTEM, account))
        .isNotEmpty()
        .filteredOn(event -> event.at("/responseStatus/code").asInt() == 403)
        // A starting API server serves before it has read its roles, and fails /readyz until then.
        .filteredOn(event -> !kube.cluster.wasStarting(event))
        .isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "postern, watch, pods, first, true",
    "postern, get, secrets, postern-system, false",
    "postern, list, secrets, first, false",
    "postern, patch, pods, first, false",
    "postern, create, egressapprovals, first, true",
    "postern, update, egressapprovals, first, false",
    "postern, patch, egressapprovals, first, false",
    "postern, create, egressgrants, first, false",
    "postern-injector, create, egressgrants, first, false",
    "postern-injector, update, egresspolicies, first, false",
    "postern, create, configmaps, first, false",
    "postern-injector, create, secrets, side-a, true",
    "postern-injector, create, secrets, first, false",
    "postern-injector, get, secrets, postern-system, false",
    "postern-injector, list, secrets, side-a, false",
    "postern-injector, update, configmaps, postern-system, false",
    "postern-injector, create, pods, first, false"
  })
  void accountHasOnlyWhatItNeeds(
      String account, String verb, String resource, String namespace, boolean allowed) {
    String review =
        "spec: {user: 'system:serviceaccount:%s:%s', resourceAttributes: {verb: %s, resource: %s, group: '%s', namespace: %s, name: postern-ca}}"
            .formatted(
                SYSTEM,
                account,
                verb,
                resource,
                resource.startsWith("egress") ? "postern.dev" : "",
                namespace);

    JsonNode answer = kube.api.create("", "subjectaccessreviews", review).object();

    assertThat(answer.at("/status/allowed").asBoolean()).isEqualTo(allowed);
  }

  /** RBAC alone would allow each of these. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          first          | networkpolicies | metadata: {name: other}             | only its own
          first          | configmaps      | metadata: {name: other}             | only its own
          first          | configmaps      | metadata: {name: postern-egress}    | only its own
          first          | configmaps      | metadata: {generateName: postern-}  | only its own
          side-a         | secrets         | metadata: {name: other}             | only its own
          side-a | secrets | '{type: kubernetes.io/service-account-token, metadata: {name: postern-sidecar-ca, annotations: {kubernetes.io/service-account.name: default}}}' | Opaque
          vault          | networkpolicies | metadata: {name: postern-egress}    | labelled
          kube-system    | configmaps      | metadata: {name: postern-trust}     | labelled
          """)
  void injectorCanWriteOnlyItsOwnObjectsInLabelledNamespaces(
      String namespace, String resource, String object, String why) {
    KubeApi injector = kube.cluster.apiAs(SYSTEM, "postern-injector");

    assertThat(injector.create(namespace, resource + "?dryRun=All", object).refusal())
        .contains("ValidatingAdmissionPolicy", why);
  }

  @Test
  void injectorMountsTheCaCertificateButNotItsKey() {
    assertThat(kube.injector.mounts().file("/etc/postern/ca/ca.crt")).exists();
    assertThat(kube.injector.mounts().file("/etc/postern/ca/ca.key")).doesNotExist();
  }

  static List<JsonNode> keysAndPodTemplates() {
    return Stream.concat(
            Stream.of("postern-ca", "postern-audit-key", "postern-injector-tls")
                .map(name -> kube.api.get(SYSTEM, "secrets/" + name).object().required("data")),
            Stream.of("daemonsets/postern", "deployments/postern-injector")
                .map(name -> kube.api.get(SYSTEM, name).object().requiredAt("/spec/template")))
        .toList();
  }
}

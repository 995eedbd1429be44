package dev.postern.blackbox;

import static dev.postern.kit.Installation.awaitOutcome;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Installation;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Tenant;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Policies as objects, and the check of the chart's own. */
abstract class KubePolicyTest {
  static Installation kube;
  static Tenant tenant;

  @BeforeAll
  static void start(Installation shared) {
    kube = shared;
    tenant = kube.tenant("objects");
  }

  @Test
  void objectIsInForceAndItsStatusNamesTheRevisionOfItsRecords() {
    kube.policy("live", "allow: [{%s, paths: [/first]}]".formatted(kube.origin.rule())).object();
    Sandbox sandbox = kube.in(kube.podUnder(tenant, "live"));
    awaitOutcome(sandbox, kube.origin, "/first", "200");

    String rule =
        "{'host': '%s', 'private': ['127.0.0.0/8'], 'paths': ['/second-revision']}"
            .formatted(kube.origin.authority());
    kube.api.patch("", "egresspolicies/live", "{'spec': {'allow': [" + rule + "]}}").object();

    awaitOutcome(sandbox, kube.origin, "/first", "403 path_not_allowed");
    assertThat(sandbox.get(kube.origin, "/second-revision").outcome()).isEqualTo("200");
    JsonNode status =
        eventually().until(() -> status("live"), now -> now.path("revision").asInt() == 2);
    assertThat(status.path("hash"))
        .isEqualTo(kube.proxy.audit().request("/second-revision").path("policy_hash"));
    eventually()
        .until(() -> kube.api.get("default", "events").body().contains("Revision 2 is in force"));
    kube.api.delete("", "egresspolicies/live");
    awaitOutcome(sandbox, kube.origin, "/second-revision", "403 unknown_client");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          bad    | alow: [a.test]                                     | spec.alow: | did you mean "allow"
          bad    | allow: [a.test, {host: b.test, methods: [GE T]}]   | spec.allow[1].methods[0]: | method
          bad    | tests: [{request: "GET https://a.test/", expect: allow}] | spec.tests[0] | test failed
          bad    | extends: [missing]                                 | spec.extends[0]: | no valid policy
          bad    | name: other                                        | spec.name | object's name
          coding | allow: [a.test]                                    | spec.name | also named
          bad    | credentials: {c: {file: /etc/postern/ca/ca.key}}   | spec.credentials.c: | the proxy's own files
          bad    | credentials: {c: {file: relative}}                 | spec.credentials.c: | the proxy's own files
          bad    | credentials: {c: {fromEnv: NODE_NAME}}             | spec.credentials.c: | the proxy's own files
          bad    | credentials: {c: {command: any}}                   | spec.credentials.c: | the proxy's own files
          bad    | credentials: {c: {oauth2: {tokenUrl: "https://a.test/", clientId: a, clientSecret: {file: /x}}}} | spec.credentials.c: | the proxy's own files
          """)
  void mistakeIsRefusedAndItsFieldNamed(String name, String spec, String field, String why) {
    assertThat(kube.policy(name, spec).refusal()).contains(field, why);
  }

  @Test
  void childMayFollowItsParentAtOnceAndIsOutOfForceWithoutIt() {
    kube.policy("parent", "deny: [{host: a.test, paths: [/admin]}]").object();
    kube.policy(
            "child",
            "extends: [parent], allow: [a.test], tests: [{request: 'GET https://a.test/admin', expect: deny}]")
        .object();
    eventually().until(() -> status("child").has("revision"));

    kube.api.delete("", "egresspolicies/parent");

    JsonNode status = eventually().until(() -> status("child"), now -> !now.has("revision"));
    assertThat(status.at("/conditions/0").toString())
        .contains("False", "NotLoaded", "spec.extends[0]");
    kube.api.delete("", "egresspolicies/child");
  }

  @Test
  void objectThatGotPastAdmissionReadsNoVariableAndHoldsBackNoOther() {
    kube.policy("sneaky", "allow: [{%s, paths: [/good]}]".formatted(kube.origin.rule())).object();
    Sandbox sandbox = kube.in(kube.podUnder(tenant, "sneaky"));
    awaitOutcome(sandbox, kube.origin, "/good", "200");
    eventually().until(() -> status("sneaky").has("revision"));
    String hooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/postern";
    String selecting =
        "{\"webhooks\": [{\"name\": \"policies.injector.postern.dev\", \"objectSelector\": {\"matchLabels\": %s}}]}";
    String edit =
        "{'spec': {'allow': [{'host': '%s', 'private': ['127.0.0.0/8'], 'credential': 'c'}], 'credentials': {'c': {'fromEnv': 'POSTERN_JAVA_OPTS'}}}}"
            .formatted(kube.origin.authority());

    kube.api
        .call(
            "PATCH",
            hooks + "?fieldManager=helm",
            "application/strategic-merge-patch+json",
            selecting.formatted("{\"no\": \"object\"}"))
        .object();
    try {
      eventually().until(() -> kube.api.patch("", "egresspolicies/sneaky", edit).succeeded());
    } finally {
      kube.api
          .call(
              "PATCH",
              hooks + "?fieldManager=helm",
              "application/strategic-merge-patch+json",
              selecting.formatted("null"))
          .object();
    }

    eventually()
        .until(() -> kube.proxy.admin("GET", "/metrics").body().contains("policy=\"sneaky\"} 1"));
    assertThat(sandbox.get(kube.origin, "/other").outcome()).isEqualTo("403 path_not_allowed");
    assertThat(sandbox.get(kube.origin, "/good").outcome()).isEqualTo("200");
    JsonNode status =
        eventually()
            .until(() -> status("sneaky"), now -> now.path("observedGeneration").asInt() == 2);
    assertThat(status.path("revision").asInt()).isEqualTo(1);
    assertThat(status.at("/conditions/0/reason").asText()).isEqualTo("KeepingLastGood");
    kube.policy("bystander", "allow: [{%s}]".formatted(kube.origin.rule())).object();
    awaitOutcome(kube.in(kube.podUnder(tenant, "bystander")), kube.origin, "/", "200");
    kube.api.delete("", "egresspolicies/sneaky");
    // The API server takes a moment to use the webhook again.
    String typo = Installation.policyObject("bad", "alow: []");
    eventually().until(() -> !kube.api.create("", "egresspolicies?dryRun=All", typo).succeeded());
  }

  @Test
  void sidecarsGetAnObjectsText() {
    kube.policy("for-sidecars", "allow: [sidecars.test]").object();
    eventually().until(() -> status("for-sidecars").has("revision"));

    new Tenant(kube.api, "side-d")
        .template("from-object", "postern/policy: for-sidecars, postern/topology: sidecar")
        .object();

    eventually()
        .until(
            () ->
                kube.api
                    .get("side-d", "configmaps/postern-sidecar")
                    .body()
                    .contains("sidecars.test"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          policies: {unused: {namespaces: [a], alow: [a.test]}}  | did you mean
          policies: {unused: {namespaces: [a], tests: [{request: "GET https://a.test/", expect: allow}]}} | test failed
          {policyObjects: [absent], policies: {unused: {namespaces: [a], tests: [{request: "GET https://a.test/", expect: allow}]}}} | test failed
          audit: {hostPath: /var/log/postern}                    | enforces the Pod Security level restricted
          ca: {generations: [2, 1]}                              | no sandbox trusts the CA of generation 2
          """)
  void wrongUpgradeFailsAndChangesNothing(String values, String why) {
    String before = kube.api.get(Installation.SYSTEM, "configmaps/postern-policies").body();

    Running helm =
        kube.helm("upgrade", "/never").with("--values", kube.lab.file("more.yaml", values)).run();

    assertThat(helm.exitStatus()).isNotZero();
    assertThat(helm.stderr()).contains(why);
    assertThat(kube.api.get(Installation.SYSTEM, "configmaps/postern-policies").body())
        .isEqualTo(before);
  }

  private static JsonNode status(String policy) {
    return kube.api.get("", "egresspolicies/" + policy).object().path("status");
  }

  @Test
  void upgradeCannotUndoARotation() {
    String signing = "{'metadata': {'annotations': {'postern/ca-generation': '%d'}}}";
    kube.api
        .patch(Installation.SYSTEM, "daemonsets/postern?fieldManager=helm", signing.formatted(2))
        .object();
    try {
      assertThat(kube.helm("upgrade", "/never").run().stderr())
          .contains("would go back to an older one");
    } finally {
      kube.api
          .patch(Installation.SYSTEM, "daemonsets/postern?fieldManager=helm", signing.formatted(1))
          .object();
    }
  }

  @Test
  void sidecarsPublicKeyIsPublishedAgainIfItIsLost() {
    String published =
        kube.api
            .await(Installation.SYSTEM, "configmaps/postern-audit-keys")
            .at("/data/side-a.pub")
            .asText();
    assertThat(published).containsOnlyOnce("BEGIN PUBLIC KEY");
    kube.api.delete(Installation.SYSTEM, "configmaps/postern-audit-keys");

    kube.api
        .patch("", "namespaces/side-a", "{'metadata': {'labels': {'touched': 'yes'}}}")
        .object();

    eventually()
        .until(
            () ->
                kube.api
                    .await(Installation.SYSTEM, "configmaps/postern-audit-keys")
                    .at("/data/side-a.pub")
                    .asText()
                    .equals(published));
  }
}

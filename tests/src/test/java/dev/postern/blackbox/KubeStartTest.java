package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Installation;
import dev.postern.kit.KubeApi;
import dev.postern.kit.Lab;
import dev.postern.kit.Running;
import dev.postern.kit.Tenant;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The init container that waits for the proxy, and the labels that the controller writes. */
abstract class KubeStartTest {
  private static final String HASH = "agents.x-k8s.io/sandbox-template-ref-hash";
  static Installation kube;
  static Tenant tenant;

  @BeforeAll
  static void start(Installation shared) {
    kube = shared;
    tenant = kube.tenant("starting");
    tenant.template("python", "postern/policy: coding").object();
  }

  @Test
  void podWaitsFirstWithItsOwnResources() {
    String resources =
        "resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}},";

    JsonNode pod = tenant.pod("sized", "python", Tenant.podSpec("", resources)).object();

    assertThat(pod.at("/spec/initContainers")).hasSize(1);
    assertThat(pod.at("/spec/initContainers/0/command/0").asText()).endsWith("postern-wait");
    assertThat(pod.at("/status/qosClass").asText()).isEqualTo("Guaranteed");
  }

  /** The script's own connections come from 127.0.0.1. */
  @Test
  void scriptEndsOnlyOnceTheProxyKnowsThePod() {
    Running script =
        kube.lab
            .command(
                "bash", Lab.checkout().resolve("deploy/wait.sh"), "127.0.0.1", kube.proxy.port())
            .start();
    script.awaitOutput("Waiting for Postern. No running Pod");

    tenant.runningPod("late", "python", "127.0.0.1");

    try {
      assertThat(script.exitStatus()).isZero();
      assertThat(kube.proxy.audit().lines()).noneMatch(line -> line.contains("/postern/ready"));
    } finally {
      kube.api.delete("starting", "pods/late");
    }
  }

  @Test
  void podKeepsItsTemplateWhenItsPoolGetsAnother() {
    JsonNode sandbox = tenant.sandbox("claimed", "python");
    kube.api.create("starting", "pods", Tenant.podOf(sandbox, "", Tenant.RESTRICTED)).object();
    String relabel = "{'metadata': {'labels': {'%s': '%s'}}}".formatted(HASH, Tenant.hash("other"));
    assertThat(kube.api.patch("starting", "pods/claimed", relabel).refusal())
        .contains("cannot be changed");

    kube.api.patch("starting", "sandboxes/claimed", relabel).object();

    assertThat(label(kube.api.patch("starting", "pods/claimed", relabel)))
        .isEqualTo(Tenant.hash("python"));
    kube.api.delete("starting", "pods/claimed");
    String again =
        Tenant.podOf(sandbox, "", Tenant.RESTRICTED)
            .replace(Tenant.hash("python"), Tenant.hash("other"));
    assertThat(label(kube.api.create("starting", "pods", again))).isEqualTo(Tenant.hash("python"));
  }

  @Test
  void podOfASandboxWithNoOwnerKeepsTheLabelThatTheControllerRemoves() {
    tenant.pod("alone", "python", Tenant.RESTRICTED).object();
    kube.api
        .patch("starting", "sandboxes/alone", "{'metadata': {'ownerReferences': null}}")
        .object();

    KubeApi.Answer removal =
        kube.api.patch(
            "starting", "pods/alone", "{'metadata': {'labels': {'" + HASH + "': null}}}");

    assertThat(label(removal)).isEqualTo(Tenant.hash("python"));
  }

  private static String label(KubeApi.Answer pod) {
    return pod.object().at("/metadata/labels").path(HASH).asText();
  }
}

package dev.postern.cluster;

import static dev.postern.cluster.Shell.refused;
import static dev.postern.cluster.Shell.sh;
import static dev.postern.cluster.Shell.until;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A sandbox's first moments, and the controller's writes. */
class Starts {
  private static final String CALL = "curl -sS -m 20 https://api.acme.test/starts/";

  @BeforeAll
  static void install() {
    Fleet.install();
    Fleet.CONTROLLER.refusals.clear(); // The released injector does refuse.
  }

  @AfterAll
  static void tidy() {
    Fleet.removeSandboxes();
  }

  @Test
  void postStartHookHasThePodsPolicy() {
    Fleet.template(
        "agents",
        "hooked",
        "coding",
        "/command:/a\\          lifecycle: {postStart: {exec: {command: [sh, -c, \""
            + CALL
            + " >/tmp/hook 2>&1\"]}}}");
    Fleet.sandbox("agents", "hooked", "hooked");

    assertThat(sh(Fleet.awaitReady("agents", "hooked") + "cat /tmp/hook"))
        .isEqualTo("served with the token");
  }

  @Test
  void firstContainerHasThePolicyWhileASecondImageIsMissing() {
    Fleet.template(
        "agents",
        "pulling",
        "coding",
        "s|command: .*|command: [sh, -c, \""
            + CALL
            + "; sleep infinity\"]|; $a\\        - {name: second, image: registry.example/missing}");
    Fleet.sandbox("agents", "pulling", "pulling");

    until("kubectl -n agents logs pulling -c agent", "served with the token");
  }

  @Test
  void sandboxWaitsWhileItsNodeHasNoProxy() {
    String selector =
        Fleet.SYSTEM
            + "patch daemonset postern --field-manager=helm -p '{\"spec\":{\"template\":{\"spec\":{\"nodeSelector\":{\"absent\":%s}}}}}'";
    sh(selector.formatted("\"yes\""));
    try {
      until(Fleet.SYSTEM + "get pods" + Fleet.PROXIES, "No resources found");
      Fleet.template(
          "agents",
          "early",
          "coding",
          "s|command: .*|command: [sh, -c, \"" + CALL + "; sleep infinity\"]|");
      Fleet.sandbox("agents", "early", "early");

      until("kubectl -n agents logs early -c postern-wait", "No proxy of this node answers");
      assertThat(sh("kubectl -n agents get pod early")).contains("Init:0/1");
    } finally {
      sh(selector.formatted("null"));
    }

    Fleet.awaitReady("agents", "early");
    until("kubectl -n agents logs early -c agent", "served with the token");
    Fleet.awaitRollout();
  }

  @Test
  void sandboxWithNoClaimOrPoolKeepsItsLabelWithNoFight() {
    String box = Fleet.running("agents", "alone", "coding");

    assertThat(Fleet.CONTROLLER.relabelled).contains("pods/agents/alone");
    assertThat(Fleet.CONTROLLER.refusals).isEmpty();
    assertThat(sh(box + CALL)).isEqualTo("served with the token");
    assertThat(refused(box + "curl -sS -m 3 --noproxy '*' http://" + Internet.ADDRESS))
        .contains("timed out");
  }

  @Test
  void poolCanBePointedAtAnotherTemplate() {
    Fleet.template("agents", "researcher", "coding", "");
    Fleet.template("agents", "closed", "default", "");
    sh("cd deploy/kubernetes/examples; kubectl -n agents apply -f warm-pool.yaml -f claim.yaml");
    sh("kubectl -n agents wait --for=condition=Ready sandboxclaim/first --timeout=2m");
    String pod = sh("kubectl -n agents get sandboxclaim first -o jsonpath={.status.sandbox.name}");

    sh(
        "kubectl -n agents patch sandboxwarmpool researchers --type=merge -p '{\"spec\":{\"sandboxTemplateRef\":{\"name\":\"closed\"}}}'");

    eventually().until(() -> Fleet.CONTROLLER.relabelled.contains("pods/agents/" + pod));
    assertThat(Fleet.CONTROLLER.refusals).isEmpty();
    assertThat(sh(Fleet.awaitReady("agents", pod) + CALL)).isEqualTo("served with the token");
    sh("kubectl -n agents delete pod --grace-period=1 " + pod);
    assertThat(sh(Fleet.awaitReady("agents", pod) + CALL)).isEqualTo("served with the token");
  }
}

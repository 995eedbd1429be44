package dev.postern.cluster;

import static dev.postern.cluster.Shell.pipe;
import static dev.postern.cluster.Shell.refused;
import static dev.postern.cluster.Shell.sh;
import static dev.postern.cluster.Shell.until;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What an operator does to the release. */
class Operations {
  @BeforeAll
  static void install() {
    Fleet.install();
  }

  @AfterAll
  static void tidy() {
    Fleet.removeSandboxes();
  }

  @Test
  void upgradeWithATypoFailsAndChangesNothing() {
    String state =
        Fleet.SYSTEM
            + "get configmap/postern-policies configmap/postern-config daemonset/postern -o jsonpath='{..data}{..generation}'";
    String before = sh(state);

    String error =
        refused(
            pipe("limits: {idleTimeout: 7m}\npolicies: {unused: {namespaces: [a], alow: [a.test]}}")
                + Fleet.HELM
                + "-f -");

    assertThat(error).contains("UPGRADE FAILED", "unused.yaml", "did you mean \"allow\"");
    assertThat(sh(state)).isEqualTo(before);
    sh(Fleet.HELM);
  }

  @Test
  void policyEditsReachARunningSandbox() {
    Fleet.policy("edited", "allow: [one.acme.test]");
    String box = Fleet.running("agents", "edited", "edited");
    String ofChart = Fleet.running("agents", "of-chart", "default");

    Fleet.policy("edited", "allow: [two.acme.test]");
    double object = until(box + "curl -s https://two.acme.test/", "served");
    sh(
        pipe("policies: {default: \"{version: 1, namespaces: ['*'], allow: [two.acme.test]}\"}")
            + Fleet.HELM.replace("--wait", "")
            + "-f -");
    double chart = until(ofChart + "curl -s https://two.acme.test/", "served");

    System.out.printf(
        "In force %.1f s after kubectl had returned, and %.1f s after helm had%n", object, chart);
    assertThat(sh(box + "curl -s https://one.acme.test/")).contains("no rule allows");
    assertThat(sh("kubectl describe egresspolicy edited")).contains("Revision 2 is in force");
    sh(Fleet.HELM);
  }

  @Test
  void sandboxesOutlastANewInstall() {
    String call =
        Fleet.running("agents", "outlasting", "coding") + "curl -sS -m 5 https://api.acme.test/";

    sh("helm -n postern-system uninstall postern --wait");
    until(Fleet.SYSTEM + "get pods", "No resources found");
    sh(Fleet.HELM);

    until(call, "served with the token");
  }

  @Test
  void proxyGetsRoomOnAFullNode() {
    // One that asks for all the processor that is left, less a margin that no proxy fits in.
    String used = sh("kubectl describe node | awk '$1 == \"cpu\" && $2 ~ /m$/ {print $2 + 0}'");
    int left = Runtime.getRuntime().availableProcessors() * 1000 - Integer.parseInt(used) - 20;
    sh(
        "kubectl -n default run filler --image=buildpack-deps:bookworm-curl --overrides='{\"spec\":{\"terminationGracePeriodSeconds\":1,\"containers\":[{\"name\":\"filler\",\"image\":\"buildpack-deps:bookworm-curl\",\"command\":[\"sleep\",\"infinity\"],\"resources\":{\"requests\":{\"cpu\":\"%dm\"}}}]}}'"
            .formatted(left));
    sh("kubectl -n default wait --for=condition=Ready pod/filler");

    sh(Fleet.SYSTEM + "rollout restart daemonset/postern");
    Fleet.awaitRollout();

    assertThat(refused("kubectl -n default get pod filler")).contains("NotFound");
  }

  @Test
  void transparentModeServesAToolThatIgnoresTheProxy() {
    sh(Fleet.HELM + "--set transparent.enabled=true");
    Fleet.awaitRollout();
    try {
      for (String namespace : List.of("agents", "builders")) {
        String box = Fleet.running(namespace, "transparent", "coding");

        assertThat(sh(box + "curl -sS -m 20 --noproxy '*' https://api.acme.test/"))
            .isEqualTo("served with the token");
        assertThat(sh(box + "curl -sS -m 20 --noproxy '*' https://other.acme.test/"))
            .contains("no rule allows");
      }
    } finally {
      sh(Fleet.HELM);
      Fleet.awaitRollout();
    }
  }
}

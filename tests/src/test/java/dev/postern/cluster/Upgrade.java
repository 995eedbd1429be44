package dev.postern.cluster;

import static dev.postern.cluster.Shell.later;
import static dev.postern.cluster.Shell.sh;
import static dev.postern.cluster.Shell.until;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** From the released chart and image, under running sandboxes. */
class Upgrade {
  private static final String KEYS =
      Fleet.SYSTEM
          + "get secret postern-ca postern-audit-key postern-injector-tls -o jsonpath={..data} | sha256sum;"
          + " kubectl -n builders get secret postern-sidecar-ca -o jsonpath='{.data.ca\\.key}' | sha256sum";
  private static final String CALL = "curl -sS -m 20 https://api.acme.test/upgrade/";

  @Test
  void sandboxesKeepTheirEgressAndTheKeysStay() {
    Fleet.prepare();
    sh(
        Fleet.HELM.replace("deploy/", "$WORK/release/deploy/")
            + "--set image=registry.example/postern:released");
    List<String> boxes =
        List.of(
            Fleet.running("agents", "old", "coding"), Fleet.running("builders", "old", "coding"));
    boxes.forEach(box -> until(box + CALL, "with the token"));
    String keys = sh(KEYS);
    CompletableFuture<String> meanwhile =
        later(boxes.get(0) + "sh -c 'until [ -e /tmp/stop ]; do " + CALL + "; sleep 0.1; done'");

    // With these, the new chart gets none of its new defaults.
    sh(
        "helm upgrade postern deploy/helm/postern -n postern-system --reuse-values --set image=registry.example/postern:dev --wait");
    Fleet.awaitRollout();

    sh(boxes.get(0) + "touch /tmp/stop");
    assertThat(meanwhile.join().lines()).isNotEmpty().containsOnly("served with the token");
    boxes.forEach(box -> assertThat(sh(box + CALL)).isEqualTo("served with the token"));
    assertThat(sh(KEYS)).isEqualTo(keys);
    assertThat(Fleet.recorded(Fleet.verifiedLog(), "upgrade")).isPositive();
    assertThat(sh(Fleet.running("builders", "new", "coding") + CALL))
        .isEqualTo("served with the token");
    assertThat(sh("kubectl get pods -A -o jsonpath={..restartCount}")).matches("[0 ]+");
  }

  @AfterAll
  static void takeTheNewDefaults() {
    Fleet.removeSandboxes();
    sh(Fleet.HELM);
    Fleet.awaitRollout();
  }
}

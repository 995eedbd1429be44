package dev.postern.cluster;

import static dev.postern.cluster.Shell.later;
import static dev.postern.cluster.Shell.refused;
import static dev.postern.cluster.Shell.sh;
import static dev.postern.cluster.Shell.until;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** A rollout, a policy edit and a CA rotation, under steady requests and streams of a minute. */
class Steady {
  private static final String CLIENT =
      "/opt/postern/java/bin/java -XX:TieredStopAtLevel=1 -cp /test-classes dev.postern.cluster.SteadyClient ";
  private static final String POLICY =
      "allow: [{host: api.acme.test, credential: api}%s], credentials: {api: {vault: {path: secret/agents/agents/api, field: token}}}";
  private static final String ISSUER = "curl -sv https://api.acme.test/ 2>&1 | grep issuer:";

  @AfterAll
  static void tidy() {
    Fleet.removeSandboxes();
    // An installed chart refuses to go back to the first CA, which the other scenarios use.
    sh("helm uninstall postern -n postern-system --wait");
  }

  @Test
  void noRequestFailsAndEachHasARecord() {
    Fleet.install();
    Fleet.policy("steady", POLICY.formatted(""));
    String early = Fleet.running("agents", "steady", "steady");
    String oldIssuer = sh(early + ISSUER);
    CompletableFuture<String> first = later(early + CLIENT + "first");
    // Each of these reads the bundle afresh, and so can outlive the whole rotation.
    CompletableFuture<String> curls =
        later(
            early
                + "sh -c 'until [ -e /tmp/curls ]; do curl -sS -m 20 -d x https://api.acme.test/curls/; sleep 0.5; done'");
    eventually().until(() -> Fleet.INTERNET.count("first") > 200);

    sh(Fleet.SYSTEM + "rollout restart daemonset/postern");
    Fleet.policy("steady", POLICY.formatted(", more.acme.test"));
    sh(Fleet.SYSTEM + "rollout status daemonset/postern");
    sh(Fleet.HELM + "--set 'ca.generations={1,2}'");
    Fleet.awaitRollout();
    until(early + "grep -c BEGIN /etc/postern/trust/bundle.crt", "3");
    String late = Fleet.running("agents", "later", "steady");
    String sidecar = Fleet.running("builders", "between", "coding");
    CompletableFuture<String> second = later(late + CLIENT + "second");
    sh(early + "touch /tmp/first");
    first.join();
    sh(Fleet.HELM + "--set 'ca.generations={2,1}'");
    Fleet.awaitRollout();
    String newSidecar = Fleet.running("builders", "after", "coding");
    assertThat(sh(sidecar + ISSUER)).isNotEqualTo(sh(newSidecar + ISSUER));
    sh(Fleet.HELM + "--set 'ca.generations={2}'");
    until(late + "grep -c BEGIN /etc/postern/trust/bundle.crt", "2");
    assertThat(refused(Fleet.HELM)).contains("the CA of generation 2 signs now");
    sh(late + "touch /tmp/second; " + early + "touch /tmp/curls");

    System.out.println(
        first.join() + "\n" + second.join() + "\ncurls=" + curls.join().lines().count());
    assertThat(sh(late + ISSUER)).isNotEqualTo(oldIssuer);
    assertThat(sh(newSidecar + "curl -sS https://api.acme.test/"))
        .isEqualTo("served with the token");
    assertThat(curls.join().lines()).containsOnly("served with the token");
    Path log = Fleet.verifiedLog();
    assertThat(Fleet.recorded(log, "curls")).isEqualTo(Fleet.INTERNET.count("curls"));
    Map.of("first", first, "second", second)
        .forEach(
            (name, client) -> {
              assertThat(client.join())
                  .contains("failed=0", "sent=" + Fleet.INTERNET.count(name) + " ");
              assertThat(Fleet.recorded(log, name)).isEqualTo(Fleet.INTERNET.count(name));
            });
  }
}

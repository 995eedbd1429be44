package dev.postern.cluster;

import static dev.postern.cluster.Shell.later;
import static dev.postern.cluster.Shell.sh;
import static dev.postern.cluster.Shell.until;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What is left of the audit log once its Pods are gone. */
class Records {
  @BeforeAll
  static void install() {
    Fleet.install();
  }

  @AfterAll
  static void tidy() {
    Fleet.removeSandboxes();
  }

  /** Over the 10 MiB at which the kubelet rotates a container's own log. */
  @Test
  void recordsOutlastTheirProxyWhetherItIsReplacedOrKilled() {
    String box = Fleet.running("agents", "busy", "coding");
    sh(box + "curl -sS -Z --parallel-max 8 'https://api.acme.test/busy/[1-24000]' >/dev/null");
    sh(Fleet.SYSTEM + "delete pods" + Fleet.PROXIES);
    Fleet.awaitRollout();
    until(box + "curl -sS -m 5 https://api.acme.test/", "served");
    CompletableFuture<String> open =
        later(box + "curl -s https://api.acme.test/killed/stream || true");
    eventually().until(() -> Fleet.INTERNET.count("killed") == 1);

    sh(
        Fleet.SYSTEM
            + "exec daemonset/postern -- true; ctr -n k8s.io tasks kill -s KILL $("
            + Fleet.SYSTEM
            + "get pods -o jsonpath={..containerStatuses[0].containerID}"
            + Fleet.PROXIES
            + " | cut -d/ -f3)");
    open.join();
    sh(Fleet.SYSTEM + "delete pods" + Fleet.PROXIES);
    Fleet.awaitRollout();

    Path log = Fleet.verifiedLog();
    assertThat(Fleet.recorded(log, "busy"))
        .isEqualTo(Fleet.INTERNET.count("busy"))
        .isEqualTo(24_000);
    assertThat(sh("grep -h /killed/stream " + log + "/*/*")).contains("\"interrupted\":true");
  }

  @Test
  void proxysOwnLogHoldsOnlyRecords() {
    sh(Fleet.running("agents", "quiet", "coding") + "curl -sS https://api.acme.test/quiet/");
    String log = Fleet.SYSTEM + "logs --tail=-1" + Fleet.PROXIES;
    until(log, "/quiet/");

    assertThat(sh(log).lines()).allMatch(line -> line.startsWith("{\"v\":1,"));
  }

  @Test
  void finishedSidecarsLogVerifiesFromTheKeyThatTheClusterKeeps() {
    Fleet.template(
        "builders",
        "finishing",
        "coding",
        "s|command: .*|command: [curl, -sS, \"https://api.acme.test/sidecar/\"]|; /automountService/i\\      restartPolicy: Never");
    Fleet.sandbox("builders", "finishing", "finishing");
    until("kubectl -n builders get pod finishing -o jsonpath={.status.phase}", "Succeeded");
    sh(
        "kubectl -n builders logs finishing -c postern >/run/sidecar.log; kubectl -n builders delete sandbox finishing");

    String verdict =
        sh(
            Fleet.SYSTEM
                + "get configmap postern-audit-keys -o jsonpath='{.data.builders\\.pub}' >/run/builders.pub; postern audit verify --strict --json --key /run/builders.pub /run/sidecar.log");

    assertThat(verdict).startsWith("{").contains("\"verdict\":\"sound\"");
    assertThat(sh("cat /run/sidecar.log").lines())
        .allMatch(line -> line.startsWith("{\"v\":1,"))
        .anyMatch(line -> line.contains("/sidecar/"));
  }

  @Test
  void nodesAndSidecarsExportTheirRecords() {
    sh(
        "kubectl -n postern-system create secret generic collector --from-literal=authorization='Bearer 0123456789'");
    sh(
        Fleet.HELM
            + "--set audit.otlp.endpoint=https://collector.acme.test,audit.otlp.authorizationSecret=collector,sidecar.otlp.endpoint=https://collector.acme.test");
    Fleet.awaitRollout();
    try {
      for (String namespace : List.of("agents", "builders")) {
        sh(
            Fleet.running(namespace, "exporting", "coding")
                + "curl -sS https://api.acme.test/exported-by/"
                + namespace);

        eventually()
            .until(
                () ->
                    Fleet.INTERNET.exported.stream()
                        .anyMatch(line -> line.contains("/exported-by/" + namespace)));
      }
      until("kubectl -n builders logs exporting -c postern", "/exported-by/builders");
    } finally {
      sh(Fleet.HELM + "; kubectl -n postern-system delete secret collector");
      Fleet.awaitRollout();
    }
  }
}

package dev.postern.cluster;

import static dev.postern.cluster.Shell.sh;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/**
 * A full node and a thousand policies, within the chart's default memory. It prints the figures.
 */
class Scale {
  private static final int PODS = 110;
  private static final int POLICIES = 1000;
  private static final String CALLS = "$WORK/node/logs/proxy-calls.jsonl";

  @AfterAll
  static void tidy() {
    Fleet.removeSandboxes();
  }

  @Test
  void fullNodeFitsTheDefaultMemory() {
    Fleet.install();
    for (int n = 0; n < POLICIES; n++) {
      Api.create("", "egresspolicies", policy(n)).object();
    }
    sh("kubectl wait --for=condition=Ready --timeout=5m egresspolicy/team-" + (POLICIES - 1));
    for (int n = 0; n < PODS; n++) {
      if (n % 11 == 0) {
        Fleet.template("agents", "team-" + n / 11, "team-" + n, "s/128Mi/16Mi/");
      }
      Fleet.sandbox("agents", "box-" + n, "team-" + n / 11);
    }
    for (int n = 0; n < PODS; n++) {
      Fleet.awaitReady("agents", "box-" + n);
    }
    long callsBefore = Long.parseLong(sh("wc -l <" + CALLS));
    // A new proxy takes in all of it at once.
    sh(Fleet.SYSTEM + "rollout restart daemonset/postern deployment/postern-injector");
    Fleet.awaitRollout();

    for (int n = 0; n < PODS; n++) {
      assertThat(
              sh("kubectl -n agents exec box-"
                      + n
                      + " -- curl -sS 'https://api.acme.test/scale/[1-20]'")
                  .lines())
          .hasSize(20)
          .containsOnly("served with the token");
    }

    String proxy =
        sh(Fleet.SYSTEM + "get pods -o jsonpath={.items[0].metadata.name}" + Fleet.PROXIES);
    System.out.printf(
        "The new proxy's calls to the API server, but for health checks:%n%s%nAll policies, as a list: %s bytes%n",
        sh(
            "tail -n +%d %s | grep %s | grep -v postern-pulse | grep -o '\"verb\":\"[a-z]*' | sort | uniq -c"
                .formatted(callsBefore + 1, CALLS, proxy)),
        sh("kubectl get --raw /apis/postern.dev/v1alpha1/egresspolicies | wc -c"));
    for (String workload : List.of("daemonset/postern", "deployment/postern-injector")) {
      System.out.println(
          workload + " " + sh(Fleet.SYSTEM + "exec " + workload + " -- grep VmHWM /proc/1/status"));
    }
    assertThat(sh(Fleet.SYSTEM + "get pods -o jsonpath={..restartCount}")).matches("[0 ]+");
    assertThat(sh("kubectl get egresspolicies --no-headers | grep -c ' True '"))
        .asInt()
        .isGreaterThanOrEqualTo(POLICIES);
  }

  /** Twenty rules with paths, a credential and a test. */
  private static String policy(int n) {
    String rules =
        IntStream.range(1, 20)
            .mapToObj(
                rule ->
                    "{host: s%d.team%d.acme.test, methods: [GET, POST], paths: [/v1/**, /files/%1$d/*]}"
                        .formatted(rule, n))
            .collect(joining(", "));
    return """
        apiVersion: postern.dev/v1alpha1
        kind: EgressPolicy
        metadata: {name: team-%d}
        spec:
          namespaces: [agents]
          allow: [{host: api.acme.test, credential: api}, %s]
          credentials: {api: {vault: {path: "secret/agents/{namespace}/api", field: token}}}
          tests: [{request: "GET https://api.acme.test/", expect: allow}]
        """
        .formatted(n, rules);
  }
}

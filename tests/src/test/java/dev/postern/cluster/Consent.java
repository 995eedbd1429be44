package dev.postern.cluster;

import static dev.postern.cluster.Shell.later;
import static dev.postern.cluster.Shell.refused;
import static dev.postern.cluster.Shell.sh;
import static dev.postern.cluster.Shell.until;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Grants and approvals, by a person who has only the chart's roles. */
class Consent {
  private static final String AS_ALICE = "export KUBECONFIG=/run/alice; ";
  private static String box;

  @BeforeAll
  static void install() {
    Fleet.install();
    Fleet.policy("asking", "allow: [{host: api.acme.test, methods: [POST], ask: true}]");
    box = Fleet.running("agents", "asking", "asking");
    sh(
        """
        for name in alice bob; do
          kubectl -n default create serviceaccount $name
          cp $KUBECONFIG /run/$name
          kubectl --kubeconfig /run/$name config set-credentials $name --token $(kubectl -n default create token $name)
          kubectl --kubeconfig /run/$name config set-context test --user $name
        done
        kubectl create clusterrolebinding alice --clusterrole postern-approver --serviceaccount default:alice
        kubectl -n postern-system create rolebinding alice --role postern-auditor --serviceaccount default:alice
        kubectl -n agents create rolebinding bob --clusterrole admin --serviceaccount default:bob
        """);
  }

  @AfterAll
  static void tidy() {
    Fleet.removeSandboxes();
    sh(
        "kubectl delete serviceaccount alice bob; kubectl delete clusterrolebinding alice; kubectl -n postern-system delete rolebinding alice; kubectl -n agents delete rolebinding bob");
  }

  @Test
  void denialIsGrantedAndRevokedFromTheCommandLine() {
    String call = box + "curl -s https://docs.acme.test/page";

    String grant =
        sh(AS_ALICE + "postern grant create --cluster --for 10m --request " + deny("/page"));

    assertThat(grant)
        .contains(
            "agents/asking may GET docs.acme.test:443 /page",
            "by system:serviceaccount:default:alice");
    until(call, "served");
    assertThat(sh(box + "curl -s https://docs.acme.test/other")).contains("no rule allows");
    assertThat(sh(AS_ALICE + "postern grant list --cluster")).contains(grant);
    sh(AS_ALICE + "postern grant revoke --cluster " + grant.split(" ", 2)[0]);
    until(call, "no rule allows");
  }

  @Test
  void countedGrantKeepsItsCountThroughARollout() {
    String call = box + "curl -s https://docs.acme.test/counted";
    sh(AS_ALICE + "postern grant create --cluster --uses 3 --request " + deny("/counted"));
    until(call, "served");

    sh(Fleet.SYSTEM + "rollout restart daemonset/postern");
    Fleet.awaitRollout();

    until(call, "served");
    assertThat(sh(call)).isEqualTo("served");
    assertThat(sh(call)).contains("no rule allows");
  }

  @Test
  void requestIsApprovedWithKubectlAlone() {
    CompletableFuture<String> held =
        later(box + "curl -s -d release=1 https://api.acme.test/releases");
    until(AS_ALICE + "kubectl get egressapprovals -A", "https://api.acme.test:443/releases");
    String approve =
        "kubectl -n agents patch %s --type=merge -p '{\"spec\":{\"decision\":\"Approved\"}}'"
            .formatted(sh("kubectl -n agents get egressapprovals -o name"));

    assertThat(refused("export KUBECONFIG=/run/bob; " + approve)).contains("Forbidden");
    assertThat(held).isNotDone();
    sh(AS_ALICE + approve);

    assertThat(held.join()).isEqualTo("served");
    until(
        Fleet.SYSTEM + "logs --tail=50" + Fleet.PROXIES + " | grep approval_approved",
        "\"by\":\"system:serviceaccount:default:alice\"");
  }

  @Test
  void consoleShowsTheNodesRecords() {
    String id = deny("/console");

    String answers =
        sh(
            AS_ALICE
                + """
                postern console --cluster --port 18080 >/run/link 2>/dev/null &
                trap "kill $!" EXIT
                until [ -s /run/link ]; do sleep 0.2; done
                for list in records grants approvals clients tokens complete; do
                  curl -sSf -H "Authorization: Bearer $(cut -d= -f2 /run/link)" http://127.0.0.1:18080/v1/$list
                done
                """);

    assertThat(answers).contains(id, "/console").endsWith("true");
  }

  @Test
  void namespacesAdminReadsNoRecordsAndGrantsNothing() {
    String asBob = "export KUBECONFIG=/run/bob; ";

    assertThat(refused(asBob + "postern grant create -n agents --request " + deny("/bob")))
        .contains("forbidden");
    assertThat(refused(asBob + "postern audit collect /run/bob-logs")).contains("forbidden");
    String proxy =
        sh(Fleet.SYSTEM + "get pods -o jsonpath={.items[0].status.podIP}" + Fleet.PROXIES);
    assertThat(refused("curl -sS http://" + proxy + ":9902/v1/log")).contains("Couldn't connect");
  }

  private static String deny(String path) {
    return sh(
        box
            + "curl -s -o /dev/null -w '%header{postern-request-id}' https://docs.acme.test"
            + path);
  }
}

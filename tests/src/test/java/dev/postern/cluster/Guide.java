package dev.postern.cluster;

import static dev.postern.cluster.Shell.sh;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** The guide's commands, as they are written, on a cluster that has never had Postern. */
class Guide {
  private static final String PAGE = "docs/guides/kubernetes.md";

  @Test
  void takesANewUserFromNothingToAGrant() {
    List<String> steps = new ArrayList<>(Fleet.scriptsOf(PAGE, "From nothing to a denied request"));
    String bypass = steps.remove(steps.size() - 1);

    // The image is on the node already.
    String first =
        sh(
            "docker() { :; }\n"
                + String.join("", steps)
                + "if "
                + bypass.strip().replace("\n", " && ")
                + "; then echo open; fi");

    assertThat(first)
        .contains(
            "HTTP/2 200",
            "HTTP/2 403",
            "host_not_allowed",
            "\"host\":\"docs.python.org\"",
            "timed out")
        .doesNotContain("open\n", "Warning", "Defaulted");

    String then =
        sh(
            "pod=$(kubectl -n agents get sandboxclaim first -o jsonpath={.status.sandbox.name})\n"
                + String.join("", Fleet.scriptsOf(PAGE, "Grant it, and read the log"))
                    .replace(" logs", " /run/logs"));

    assertThat(then)
        .contains(" may GET example.com:443 / ", "served", "Nodes read: 1", "docs.python.org");
    assertThat(
            sh(
                String.join(
                    "",
                    Fleet.scriptsOf("docs/guides/kubernetes-objects.md", "Policies")
                        .subList(0, 1))))
        .containsPattern("docs-reader +True +1 +InForce");
  }

  @AfterAll
  static void leaveNothing() {
    sh(
        """
        kubectl -n agents delete sandboxclaims,sandboxwarmpools,sandboxes --all
        kubectl -n agents delete pods --all --grace-period=1
        helm -n postern-system uninstall postern --wait
        kubectl delete namespace agents postern-system
        kubectl delete crd -l app.kubernetes.io/name=postern
        rm -r /var/log/postern
        """);
  }
}

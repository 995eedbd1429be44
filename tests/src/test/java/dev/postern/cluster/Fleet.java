package dev.postern.cluster;

import static dev.postern.cluster.Shell.attempt;
import static dev.postern.cluster.Shell.pipe;
import static dev.postern.cluster.Shell.sh;
import static dev.postern.cluster.Shell.until;
import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;

import dev.postern.kit.Cluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** The real cluster, its stand-ins, and the release that the scenarios share. */
final class Fleet {
  static final String TOKEN = "token-0123456789abcdefghij";
  static final String SYSTEM = "kubectl -n postern-system ";
  static final String PROXIES = " -l app.kubernetes.io/component=proxy";
  static final String HELM =
      "helm upgrade --install postern deploy/helm/postern -n postern-system --create-namespace"
          + " -f tests/cluster/values.yaml --wait --timeout 10m ";
  static final Path WORK = Path.of(System.getenv("WORK"));
  static final SandboxController CONTROLLER = new SandboxController();
  static final Internet INTERNET = unchecked(() -> new Internet(WORK.resolve("origin.p12")));

  private Fleet() {}

  static void start() {
    Cluster.minimalCrds().forEach(crd -> Api.create("", "customresourcedefinitions", crd));
    ScheduledExecutorService loops = Executors.newScheduledThreadPool(2);
    for (Runnable standIn : List.of(CONTROLLER, new NetworkPlugin())) {
      Runnable pass =
          () -> {
            try {
              standIn.run();
            } catch (RuntimeException | AssertionError e) {
              System.out.println("A stand-in failed, and goes on: " + e);
            }
          };
      loops.scheduleWithFixedDelay(pass, 0, 500, TimeUnit.MILLISECONDS);
    }
  }

  /** The namespaces, and Vault as the chart's reference sets it up. */
  static void prepare() {
    if (attempt("kubectl get namespace builders").status() == 0) {
      return;
    }
    sh(
        """
        for name in agents builders; do
          kubectl create namespace $name
          kubectl label namespace $name postern/inject=enabled
          vault kv put secret/agents/$name/api token=%s
        done
        kubectl create serviceaccount vault
        kubectl create clusterrolebinding vault --clusterrole system:auth-delegator --serviceaccount default:vault
        vault auth enable kubernetes
        vault write auth/kubernetes/config kubernetes_host=https://10.200.0.1:6443 disable_local_ca_jwt=true \\
          kubernetes_ca_cert=@$WORK/node/ca.crt token_reviewer_jwt=$(kubectl create token vault --duration 24h)
        """
            .formatted(TOKEN));
    sh(scriptsOf("docs/reference/kubernetes-chart.md", "Vault").get(0));
  }

  static void install() {
    prepare();
    if (attempt(SYSTEM + "get daemonset postern").status() != 0) {
      sh(HELM);
    }
  }

  /** Waits until one proxy is left, and the injector's old Pods are gone. */
  static void awaitRollout() {
    sh(
        SYSTEM
            + "rollout status daemonset/postern; "
            + SYSTEM
            + "rollout status deployment/postern-injector");
    eventually()
        .pollInterval(Duration.ofSeconds(1))
        .until(() -> !sh(SYSTEM + "get pods").contains("Terminating"));
  }

  /** A template from the examples, under this policy. {@code edit} is a sed script. */
  static void template(String namespace, String name, String policy, String edit) {
    String example = namespace.equals("builders") ? "sidecar" : "node";
    sh(
        "sed 's/^  name: researcher.*/  name: %s/; s|postern/allow: .*|postern/policy: %s|; /requests:/s/100m/1m/; %s' deploy/kubernetes/examples/template-%s.yaml | kubectl -n %s apply -f -"
            .formatted(name, policy, edit, example, namespace));
  }

  /** A Sandbox that no claim or pool owns. Its Pod has its name. */
  static void sandbox(String namespace, String name, String template) {
    String pod =
        sh(
            "kubectl -n %s get sandboxtemplate %s -o jsonpath={.spec.podTemplate}"
                .formatted(namespace, template));
    Api.create(
            namespace,
            "sandboxes",
            """
            apiVersion: agents.x-k8s.io/v1beta1
            kind: Sandbox
            metadata: {name: %s, annotations: {agents.x-k8s.io/sandbox-template-ref: %s}}
            spec: {podTemplate: %s}
            """
                .formatted(name, template, pod))
        .object();
  }

  /** Returns the start of a command that runs in the new sandbox. */
  static String running(String namespace, String name, String policy) {
    template(namespace, name, policy, "");
    sandbox(namespace, name, name);
    return awaitReady(namespace, name);
  }

  static String awaitReady(String namespace, String pod) {
    until(
        "kubectl -n %s wait --for=condition=Ready pod/%s".formatted(namespace, pod),
        "condition met");
    return "kubectl -n %s exec %s -c agent -- ".formatted(namespace, pod);
  }

  static void policy(String name, String spec) {
    sh(
        pipe(
                "apiVersion: postern.dev/v1alpha1\nkind: EgressPolicy\nmetadata: {name: %s}\nspec: {namespaces: [agents], %s}"
                    .formatted(name, spec))
            + "kubectl apply -f -");
    sh("kubectl wait --for=condition=Ready egresspolicy/" + name);
  }

  /**
   * Collects every node's records, checks them with the cluster's key, and returns their folder.
   */
  static Path verifiedLog() {
    Path folder = WORK.resolve("node/collected");
    sh(
        SYSTEM
            + "get secret postern-audit-key -o jsonpath='{.data.audit\\.key}' | base64 -d | openssl pkey -pubout >/run/audit.pub");
    // A new chain has no checkpoint in its first seconds.
    until(
        "postern audit collect %1$s && postern audit verify --json --key /run/audit.pub %1$s"
            .formatted(folder),
        "\"verdict\":\"sound\"");
    return folder;
  }

  /** How many requests that ended with 200 have a path with this first segment. */
  static long recorded(Path folder, String segment) {
    return Long.parseLong(
        sh(
            "cat %s/*/*.jsonl | grep '\"event\":\"request\"' | grep '\"status\":200' | grep -c '\"path\":\"/%s/' || true"
                .formatted(folder, segment)));
  }

  /** The shell blocks under one heading of a page of the manual. */
  static List<String> scriptsOf(String page, String heading) {
    String text = unchecked(() -> Files.readString(Path.of(page)));
    String section = text.substring(text.indexOf("## " + heading + "\n") + 1).split("\n## ", 2)[0];
    return Pattern.compile("(?s)```sh\n(.*?)```")
        .matcher(section)
        .results()
        .map(block -> block.group(1).stripIndent())
        .toList();
  }

  static void removeSandboxes() {
    sh("kubectl delete sandboxclaims,sandboxwarmpools,sandboxes --all -A");
    sh("for name in agents builders; do kubectl -n $name delete pods --all --grace-period=1; done");
  }
}

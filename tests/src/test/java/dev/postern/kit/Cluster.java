package dev.postern.kit;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.testkit.ReservedPorts;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.UUID;

/** Real etcd and kube-apiserver on loopback, with agent-sandbox's CRDs. No controller runs. */
public final class Cluster {
  private static final Map<String, String> KINDS =
      Map.of(
          "agents.x-k8s.io_sandboxes", "Sandbox",
          "extensions.agents.x-k8s.io_sandboxtemplates", "SandboxTemplate",
          "extensions.agents.x-k8s.io_sandboxclaims", "SandboxClaim",
          "extensions.agents.x-k8s.io_sandboxwarmpools", "SandboxWarmPool");

  private static final String MINIMAL_CRD =
      """
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata:
        name: %2$s.%1$s
        annotations: {api-approved.kubernetes.io: "unapproved, for tests"}
      spec:
        group: %1$s
        scope: Namespaced
        names: {plural: %2$s, kind: %3$s}
        versions:
          - name: v1beta1
            served: true
            storage: true
            schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      """;

  private static final String AUDIT_POLICY =
      """
      apiVersion: audit.k8s.io/v1
      kind: Policy
      rules: [{level: Metadata, userGroups: ["system:serviceaccounts"]}]
      """;

  private final Lab lab;
  private final int port = ReservedPorts.next();
  private final String adminToken = UUID.randomUUID().toString();
  private final Path auditLog;
  private final Command apiServer;
  private final KubeApi api;
  private final Running store;
  private final NavigableMap<Instant, Instant> readyAfterStart = new TreeMap<>();
  private Running running;

  /** Call it from a test or {@code @BeforeAll}, where a missing program can skip. */
  public Cluster(Lab lab) {
    this.lab = lab;
    auditLog = lab.folder().resolve("requests.jsonl");
    api = new KubeApi(url(), adminToken, lab.ca());
    String etcd = "http://127.0.0.1:" + ReservedPorts.next();
    TestCa.Identity serving = lab.ca().issue("127.0.0.1");
    TestCa.Identity signer = lab.ca().issue("tokens.test");
    apiServer =
        lab.command("kube-apiserver", "--etcd-servers=" + etcd, "--secure-port=" + port)
            .with("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1")
            .with("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24")
            .with("--authorization-mode=RBAC", "--allow-privileged")
            .with("--enable-priority-and-fairness=false")
            .with("--tls-cert-file", lab.file("tls.crt", serving.certificatePem()))
            .with("--tls-private-key-file", lab.file("tls.key", serving.keyPem()))
            .with("--token-auth-file", lab.file("users", adminToken + ",admin,1,system:masters\n"))
            .with("--service-account-issuer", url())
            .with("--service-account-key-file", lab.file("sa.crt", signer.certificatePem()))
            .with("--service-account-signing-key-file", lab.file("sa.key", signer.keyPem()))
            .with("--audit-policy-file", lab.file("audit.yaml", AUDIT_POLICY))
            .with("--audit-log-path", auditLog)
            .env("GOGC", 400);
    store =
        lab.command("etcd", "--data-dir", lab.folder(), "--unsafe-no-fsync")
            .with("--listen-client-urls", etcd, "--advertise-client-urls", etcd)
            .with("--listen-peer-urls", "http://127.0.0.1:0")
            .with("--heartbeat-interval=20", "--election-timeout=100")
            .start();
    store.awaitOutput("ready to serve client requests");
    start();
    KINDS.keySet().forEach(this::define);
    KINDS.keySet().forEach(name -> api.await("", name.split("_", 2)[1]));
  }

  /** Definitions of agent-sandbox's kinds that take any content. */
  public static List<String> minimalCrds() {
    return KINDS.keySet().stream().map(Cluster::minimalCrd).toList();
  }

  private static String minimalCrd(String file) {
    String[] name = file.split("_", 2);
    return MINIMAL_CRD.formatted(name[0], name[1], KINDS.get(file));
  }

  public KubeApi api() {
    return api;
  }

  public KubeApi apiAs(String namespace, String account) {
    return new KubeApi(url(), token(namespace, account, ""), lab.ca());
  }

  public String url() {
    return "https://127.0.0.1:" + port;
  }

  /** Kills the API server, and starts it again on the same port and data after the step. */
  public void whileDown(Steps.Step step) {
    running.close();
    try {
      unchecked(step);
    } finally {
      start();
    }
  }

  /** Pauses etcd for the step. The API server goes on serving watches from its cache. */
  public void whileEtcdIsSilent(Steps.Step step) {
    lab.command("sh", "-c", "kill -STOP " + store.process().pid()).output();
    try {
      unchecked(step);
    } finally {
      lab.command("sh", "-c", "kill -CONT " + store.process().pid()).output();
    }
  }

  /** A namespace with its default ServiceAccount. Labels are the inside of a YAML map. */
  public void namespace(String name, String labels) {
    api.create("", "namespaces", "metadata: {name: %s, labels: {%s}}".formatted(name, labels))
        .object();
    api.create(name, "serviceaccounts", "metadata: {name: default}").object();
  }

  /** A ServiceAccount's token. The spec is the inside of a TokenRequest's, in YAML. */
  public String token(String namespace, String account, String spec) {
    return api.create(namespace, "serviceaccounts/" + account + "/token", "spec: {" + spec + "}")
        .object()
        .at("/status/token")
        .asText();
  }

  public Path kubeconfig(String token) {
    return lab.file(
        "kubeconfig",
        """
        apiVersion: v1
        kind: Config
        current-context: test
        clusters: [{name: test, cluster: {server: '%s', certificate-authority: '%s'}}]
        users: [{name: test, user: {token: '%s'}}]
        contexts: [{name: test, context: {cluster: test, user: test}}]
        """
            .formatted(url(), lab.ca().certificateFile(), token));
  }

  public Path adminKubeconfig() {
    return kubeconfig(adminToken);
  }

  public Command helm(Object... arguments) {
    return lab.command("helm", arguments).env("KUBECONFIG", adminKubeconfig());
  }

  /** The API server's own audit events of one ServiceAccount, each stage of each request. */
  public List<JsonNode> eventsOf(String namespace, String account) {
    String user = "system:serviceaccount:" + namespace + ":" + account;
    String text = unchecked(() -> Files.readString(auditLog));
    return text.substring(0, text.lastIndexOf('\n') + 1)
        .lines()
        .filter(line -> line.contains("\"username\":\"" + user + "\""))
        .map(Audit::parse)
        .toList();
  }

  /** Whether the request of this audit event came before the API server was ready. */
  public boolean wasStarting(JsonNode event) {
    Instant time = Instant.parse(event.path("requestReceivedTimestamp").asText());
    Map.Entry<Instant, Instant> start = readyAfterStart.floorEntry(time);
    return time.isBefore(start.getValue());
  }

  private void start() {
    Instant started = Instant.now();
    running = apiServer.start();
    eventually()
        .atMost(Steps.PATIENCE.multipliedBy(3))
        .pollInterval(Duration.ofMillis(100))
        .ignoreException(UncheckedIOException.class)
        .until(
            () -> {
              assertThat(running.process().isAlive() ? "" : running.stderr()).isEmpty();
              return api.call("GET", "/readyz", "text/plain", "").succeeded();
            });
    readyAfterStart.put(started, Instant.now());
  }

  private void define(String file) {
    String data = System.getenv("POSTERN_TEST_DATA");
    Path real = data == null ? null : Path.of(data, "agent-sandbox-crds", file + ".yaml");
    String crd =
        real != null && Files.exists(real)
            ? unchecked(() -> Files.readString(real))
            : minimalCrd(file);
    // The conversion webhook belongs to the controller, which does not run here.
    String unconverted = crd.replaceFirst("(?m)^  conversion:\n(    .*\n)+", "");
    api.create("", "customresourcedefinitions", unconverted).object();
  }
}

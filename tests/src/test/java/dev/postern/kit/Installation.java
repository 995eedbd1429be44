package dev.postern.kit;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.postern.testkit.ReservedPorts;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * The chart, installed by Helm in a {@link Cluster}, with its node proxy, its injector and Vault
 * running. All Kubernetes tests share one, so each uses namespaces and addresses of its own. Its
 * values are {@code kubernetes-values.yaml}.
 */
public final class Installation {
  public static final String SYSTEM = "postern-system";
  public static final String RESTRICTED = "pod-security.kubernetes.io/enforce: restricted";
  private static final String INJECTED = "postern/inject: enabled";
  private static final List<String> SIDECAR_NAMESPACES =
      List.of("side-a", "side-b", "side-c", "side-d");

  public final Lab lab;
  public final Cluster cluster;
  public final KubeApi api;
  public final Vault vault;
  public final Origin origin;
  public final Broker broker;
  public final String leasedPath;
  private final int webhookPort = ReservedPorts.next();
  public Container injector;
  public Container node;
  public Postern proxy;
  private boolean transparent;
  private int addresses = 1;

  /**
   * Hands the one installation to a test or a {@code @BeforeAll}; it stops with the outermost
   * class.
   */
  public static final class Shared implements ParameterResolver {
    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
      return parameter.getParameter().getType() == Installation.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
      ExtensionContext outermost = outermostClass(context);
      return outermost
          .getStore(ExtensionContext.Namespace.GLOBAL)
          .getOrComputeIfAbsent(Installation.class, key -> install(outermost));
    }

    private static ExtensionContext outermostClass(ExtensionContext context) {
      return context
          .getParent()
          .filter(parent -> parent.getTestClass().isPresent())
          .map(Shared::outermostClass)
          .orElse(context);
    }

    private static Installation install(ExtensionContext context) {
      Lab lab = new Lab();
      AutoCloseable stop = () -> lab.afterAll(context);
      context.getStore(ExtensionContext.Namespace.create(Lab.class)).put(lab, stop);
      return new Installation(lab);
    }
  }

  private Installation(Lab lab) {
    this.lab = lab;
    cluster = new Cluster(lab);
    api = cluster.api();
    vault = lab.vault();
    origin = lab.origin("api.test", Protocol.HTTP_2);
    broker = new Broker(lab, vault, "1h");
    leasedPath = broker.role("agents");
    cluster.namespace(SYSTEM, RESTRICTED);
    SIDECAR_NAMESPACES.forEach(name -> cluster.namespace(name, INJECTED));
    trustCluster();
    helm("install", "/first").output();
    String roots = "metadata: {name: kube-root-ca.crt}\ndata: {ca.crt: %s}";
    api.create(SYSTEM, "configmaps", roots.formatted(labCa())).object();
    startWorkloads();
  }

  private void startWorkloads() {
    node = workload("daemonsets/postern", 0).start();
    injector = workload("deployments/postern-injector", webhookPort).start();
    injector.probed();
    node.probed();
    if (proxy == null) {
      tenant("first");
    }
    proxy =
        node.asProxy(
            api.await("first", "configmaps/postern-trust").at("/data/bundle.crt").asText());
  }

  /** A new labelled namespace that enforces {@code restricted}, with a secret in Vault. */
  public Tenant tenant(String name) {
    return tenant(name, INJECTED + ", " + RESTRICTED);
  }

  public Tenant tenant(String name, String labels) {
    if (!SIDECAR_NAMESPACES.contains(name)) {
      cluster.namespace(name, labels);
    }
    vault.store(name + "/api", secretOf(name));
    if (labels.contains(INJECTED)) {
      api.await(name, "configmaps/postern-trust");
      api.await(name, "networkpolicies/postern-egress");
    }
    return new Tenant(api, name);
  }

  public static String secretOf(String namespace) {
    return "secret-of-" + namespace + "-0123456789";
  }

  /**
   * Creates an EgressPolicy that is open to every namespace. The spec is the inside of a YAML map.
   */
  public KubeApi.Answer policy(String name, String spec) {
    return api.create("", "egresspolicies", policyObject(name, spec));
  }

  public static String policyObject(String name, String spec) {
    return "apiVersion: postern.dev/v1alpha1\nkind: EgressPolicy\nmetadata: {name: %s}\nspec: {namespaces: ['*'], %s}"
        .formatted(name, spec);
  }

  /** A running Pod and its template, both named after a policy that may be new. */
  public JsonNode podUnder(Tenant tenant, String policy) {
    eventually().until(() -> tenant.template(policy, "postern/policy: " + policy).succeeded());
    return tenant.runningPod(policy, policy, newAddress());
  }

  /** A loopback address that no Pod has had. */
  public String newAddress() {
    return "127.0.1." + ++addresses;
  }

  /** The clients in a running Pod. */
  public Sandbox in(JsonNode pod) {
    return proxy.sandbox().from(pod.at("/status/podIP").asText());
  }

  /** Waits for the outcome of a request, since a change takes a moment to reach a proxy. */
  public static void awaitOutcome(Sandbox sandbox, Site site, String target, String outcome) {
    eventually()
        // The connections of an address are closed when it changes hands.
        .ignoreExceptions()
        .untilAsserted(() -> assertThat(sandbox.get(site, target).outcome()).isEqualTo(outcome));
  }

  /** Upgrades the release, so that the policy {@code coding} has this path in place of the last. */
  public void upgrade(String editablePath) {
    helm("upgrade", editablePath).output();
  }

  /**
   * Upgrades the release to transparent mode, for good, and replaces the Pods of both workloads.
   */
  public void turnTransparent() {
    transparent = true;
    injector.running().terminate();
    helm("upgrade", "/first").output();
    proxy.close();
    injector.stop();
    startWorkloads();
  }

  public Command helm(String verb, String editablePath) {
    String values =
        unchecked(
                () ->
                    Files.readString(
                        Lab.checkout().resolve("tests/src/test/resources/kubernetes-values.yaml")))
            .replace("$ORIGIN", origin.rule())
            .replace("$EDITABLE", editablePath)
            .replace("$LEASED", leasedPath)
            .replace("$VAULT", vault.address())
            .replace("$ROOTS", labCa())
            .replace("$DNS", "127.0.0.1:" + lab.dns().port())
            .replace("$SIDECARS", String.join(", ", SIDECAR_NAMESPACES))
            .replace("$WEBHOOK", "https://127.0.0.1:" + webhookPort);
    return cluster
        .helm(verb, "postern", Lab.checkout().resolve("deploy/helm/postern"), "-n", SYSTEM)
        .with("--values", lab.file("values.yaml", values))
        .with("--set", "transparent.enabled=" + transparent);
  }

  /** One Pod of the workload, which has to pass the {@code restricted} level too. */
  private Container workload(String resource, int port) {
    JsonNode workload = api.get(SYSTEM, resource).object();
    ObjectNode wanted = workload.at("/spec/template").deepCopy();
    wanted.withObjectProperty("metadata").set("generateName", workload.at("/metadata/name"));
    wanted.withObjectProperty("spec").put("nodeName", Tenant.NODE);
    JsonNode pod = api.create(SYSTEM, "pods", wanted).object();
    return new Container(lab, cluster, pod, pod.at("/spec/containers/0"), port);
  }

  /** Vault's Kubernetes auth, with one role for the node proxy and one for sidecars. */
  private void trustCluster() {
    api.create(
            "",
            "clusterrolebindings",
            """
            metadata: {name: vault}
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
            subjects: [{kind: ServiceAccount, namespace: vault, name: default}]
            """)
        .object();
    cluster.namespace("vault", "");
    vault.recordCalls();
    vault.write("sys/auth/kubernetes", "{'type': 'kubernetes'}");
    vault.write(
        "auth/kubernetes/config",
        "{'kubernetes_host': '%s', 'kubernetes_ca_cert': %s, 'token_reviewer_jwt': '%s', 'disable_local_ca_jwt': true}"
            .formatted(cluster.url(), labCa(), cluster.token("vault", "default", "")));
    vault.shippedPolicy("postern");
    vault.policy("broker", "path \"broker/creds/*\" { capabilities = [\"read\"] }");
    String accessor = vault.read("sys/auth/kubernetes").at("/data/accessor").asText();
    String sidecar =
        unchecked(
            () -> Files.readString(Lab.checkout().resolve("deploy/vault/postern-sidecar.hcl")));
    vault.policy("postern-sidecar", sidecar.replace("ACCESSOR", accessor));
    String role =
        "{'bound_service_account_names': '%s', 'bound_service_account_namespaces': '%s', 'audience': '%s', 'token_policies': '%s', 'token_no_default_policy': true}";
    vault.write(
        "auth/kubernetes/role/postern",
        role.formatted("postern", SYSTEM, cluster.url(), "postern,broker"));
    vault.write(
        "auth/kubernetes/role/postern-sidecar",
        role.formatted("*", "side-*", "postern-sidecar", "postern-sidecar"));
  }

  private String labCa() {
    return TextNode.valueOf(lab.ca().root().certificatePem()).toString();
  }
}

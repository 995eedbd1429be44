package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.google.common.collect.Streams;
import dev.postern.kit.Audit;
import dev.postern.kit.Command;
import dev.postern.kit.Lab;
import dev.postern.kit.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.yaml.snakeyaml.Yaml;

/** What Helm makes of the chart, with no cluster. */
class ChartTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Path CHART = Lab.checkout().resolve("deploy/helm/postern");

  @Test
  void lintFindsNothing() {
    assertThat(lab.command("helm", "lint", "--strict", CHART).output())
        .contains("0 chart(s) failed");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {polices: {}}                           | polices
          {transparent: {enable: true}}           | enable
          {vault: {adress: x}}                    | adress
          {limits: {idleTimeout: soon}}           | idleTimeout
          {policies: {default: null, a: {namespaces: [a]}}} | which is not in policies
          {policies: {a: {allow: [a.test]}}}      | policies.a is open to no namespace
          {basePolicy: company}                   | "company", which is not in policies
          {policies: {default: {extends: base}}}  | "base", which is not in policies
          {vault: {address: x}}                   | vault needs address and auth.role
          {ca: {vault: {mount: pki}}}             | ca.vault needs vault
          {sidecar: {namespaces: [keys]}}         | the release's own namespace
          {vault: {address: x, auth: {role: r}}, sidecar: {vault: {auth: {role: r}}}} | other than the node proxy's
          {vault: {address: x, auth: {role: r}}, sidecar: {vault: {grace: 1m}}}       | other than the node proxy's
          """)
  void wrongValuesAreRefused(String values, String complaint) {
    Running helm = template(values).run();

    assertThat(helm.exitStatus()).isNotZero();
    assertThat(helm.stderr()).contains(complaint);
  }

  @Test
  void onlyTheProxyMountsTheCaKey() {
    assertThat(render("proxy", "{}")).contains("path: ca.key");
    assertThat(render("injector", "{}"))
        .contains("items:", "path: ca.crt")
        .doesNotContain("ca.key");
  }

  @Test
  void configurationRollsThePodsAndPoliciesDoNot() {
    for (String workload : new String[] {"proxy", "injector"}) {
      String before = render(workload, "{}");

      assertThat(render(workload, "{policies: {a: {namespaces: [a]}}}")).isEqualTo(before);
      assertThat(render(workload, "{limits: {idleTimeout: 1m}}")).isNotEqualTo(before);
    }
  }

  @Test
  void ownDefaultPolicyInheritsNoDelegation() {
    assertThat(render("config", "{}")).contains("delegate");
    assertThat(render("config", "{policies: {default: {namespaces: [a], allow: [a.test]}}}"))
        .contains("a.test")
        .doesNotContain("delegate");
  }

  @Test
  void certManagerTakesOverTheWebhooksCertificate() {
    assertThat(template("{webhook: {certManager: true}}").output())
        .contains(
            "cert-manager.io/inject-ca-from: keys/postern-injector\n",
            "dnsNames: [\"postern-injector.keys.svc\"]",
            "{secretName: postern-injector-cert,",
            "  secretName: postern-injector-cert\n")
        .doesNotContain("caBundle:", "postern-injector-tls");
  }

  @Test
  void transparentModeIsOptionalAndNeedsNoCapability() {
    assertThat(template("{}").output())
        .doesNotContainIgnoringCase("transparent")
        .doesNotContain("port: 53", "enableServiceLinks: true");
    assertThat(render("proxy", "{transparent: {enabled: true}}"))
        .contains("port: 443,", "port: 80,", "port: 53,", "enableServiceLinks: true")
        .contains("capabilities: {drop: [ALL]}")
        .doesNotContain("sysctls");
  }

  @Test
  void admissionPolicyIsLeftOutWhereKubernetesHasNone() {
    String kind = "kind: ValidatingAdmissionPolicy\n";

    assertThat(template("{}").with("--kube-version", "1.30.1-gke.1").output()).contains(kind);
    assertThat(template("{}").with("--kube-version", "1.29.9").output()).doesNotContain(kind);
  }

  @Test
  void serviceMonitorIsOptional() {
    assertThat(template("{}").output()).doesNotContain("ServiceMonitor", "cert-manager");
    assertThat(render("monitor", "{serviceMonitor: {enabled: true, labels: {release: metrics}}}"))
        .contains("kind: ServiceMonitor", "\n    release: metrics\n", "port: admin");
  }

  @Test
  void alertsAndTheDashboardAreOptional() {
    assertThat(template("{}").output()).doesNotContain("PrometheusRule", "postern-dashboard");

    List<JsonNode> objects =
        objects("monitor", "{prometheusRule: {enabled: true}, dashboard: {enabled: true}}");

    assertThat(objects.get(0).at("/metadata/labels/grafana_dashboard").asText()).isEqualTo("1");
    assertThat(Audit.parse(objects.get(0).at("/data/postern.json").asText()).get("panels"))
        .hasSize(10);
    assertThat(objects.get(1).at("/spec/groups/0/rules/0/annotations/summary").asText())
        .contains("{{ $labels.file }}");
  }

  @ParameterizedTest
  @CsvSource({"proxy, %s", "injector, {injector: %s}"})
  void usualValuesReachThePodAndCannotChangeWhatSelectsIt(String workload, String nesting) {
    String values =
        "{podLabels: {team: a, app.kubernetes.io/component: x}, podAnnotations: {note: b}, affinity: {nodeAffinity: {}}, extraEnv: [{name: POSTERN_LOG, value: debug}]}";

    JsonNode pod =
        objects(workload, nesting.formatted(values)).stream()
            .map(object -> object.at("/spec/template"))
            .filter(JsonNode::isObject)
            .findFirst()
            .orElseThrow();

    assertThat(pod.at("/metadata/labels").toString())
        .contains("\"team\":\"a\"", "component\":\"" + workload);
    assertThat(pod.at("/metadata/annotations").fieldNames())
        .toIterable()
        .containsOnly("note", "checksum/config", "kubectl.kubernetes.io/default-container");
    assertThat(pod.at("/spec/affinity").has("nodeAffinity")).isTrue();
    assertThat(pod.at("/spec/containers/0/env").findValuesAsText("name"))
        .contains("POSTERN_JAVA_OPTS", "POSTERN_LOG");
  }

  @Test
  void serviceTakesAFixedAddressAndPodsAPriority() {
    assertThat(render("proxy", "{service: {clusterIP: 10.96.0.31, annotations: {a: b}}}"))
        .contains("clusterIP: \"10.96.0.31\"", "annotations: {\"a\":\"b\",");
    assertThat(template("{}").output())
        .contains("kind: PriorityClass", "priorityClassName: \"postern\"");
    assertThat(template("{priorityClassName: own}").output())
        .contains("priorityClassName: \"own\"")
        .doesNotContain("kind: PriorityClass");
  }

  /** The schema refuses an unknown key, so it must know each that the manual has. */
  @Test
  void everyLimitIsAValue() throws IOException {
    List<String> limits =
        Pattern.compile("(?m)^\\| `(\\w+)` \\|")
            .matcher(Files.readString(Lab.checkout().resolve("docs/reference/limits.md")))
            .results()
            .map(row -> row.group(1))
            .toList();

    assertThat(
            Audit.parse(Files.readString(CHART.resolve("values.schema.json")))
                .at("/properties/limits/properties")
                .fieldNames())
        .toIterable()
        .containsExactlyInAnyOrderElementsOf(limits);
  }

  private static List<JsonNode> objects(String file, String values) {
    return Streams.stream(new Yaml().loadAll(render(file, values)))
        .map(new JsonMapper()::<JsonNode>valueToTree)
        .toList();
  }

  private static String render(String file, String values) {
    return template(values).with("--show-only", "templates/" + file + ".yaml").output();
  }

  private static Command template(String values) {
    return lab.command("helm", "template", "postern", CHART, "--namespace", "keys")
        .with("--values", lab.file("values.yaml", values));
  }
}

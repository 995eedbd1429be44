package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.Lab;
import dev.postern.kit.Running;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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

  private static String render(String file, String values) {
    return template(values).with("--show-only", "templates/" + file + ".yaml").output();
  }

  private static Command template(String values) {
    return lab.command("helm", "template", "postern", CHART, "--namespace", "keys")
        .with("--values", lab.file("values.yaml", values));
  }
}

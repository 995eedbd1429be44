package dev.postern.kubernetes.sidecar;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Refused;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.yaml.snakeyaml.Yaml;

class SidecarPodTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final SidecarSettings SETTINGS =
      new SidecarSettings(
          "postern:1",
          List.of("a"),
          JSON.missingNode(),
          JSON.createObjectNode(),
          false,
          List.of(1),
          null);

  @Test
  void injectionComesFirstAndIsIdempotent() throws Refused {
    ObjectNode pod = injected("{initContainers: [{name: setup}]}");
    ObjectNode again = pod.deepCopy();

    SidecarPod.inject(again, "sb", "python", SETTINGS);

    assertThat(again).isEqualTo(pod);
    assertThat(pod.at("/spec/initContainers").valueStream().map(one -> one.get("name").asText()))
        .containsExactly("postern-firewall", "postern", "setup");
    SidecarPod.checkInjected(pod, "sb", "python", SETTINGS);
  }

  @Test
  void sidecarTakesNoSettingFromThePod() throws Refused {
    ObjectNode forged =
        injected(
            "{initContainers: [{name: postern, env: [{name: VAULT_ADDR, value: x}]}],"
                + " volumes: [{name: postern-config, emptyDir: {}}]}");

    assertThat(forged).isEqualTo(injected("{}"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {hostNetwork: true} | hostNetwork
          {hostPID: true} | hostPID
          {shareProcessNamespace: true} | shareProcessNamespace
          {hostAliases: [{ip: 192.0.2.1}]} | hostAliases
          {automountServiceAccountToken: true} | service account token
          {volumes: [{name: t, projected: {sources: [{serviceAccountToken: {}}]}}]} | service account token
          {volumes: [{name: h, hostPath: {path: /}}]} | hostPath
          {volumes: [{name: k, secret: {secretName: postern-sidecar-ca}}]} | sidecar alone
          {volumes: [{name: k, projected: {sources: [{secret: {name: postern-sidecar-ca}}]}}]} | sidecar alone
          {securityContext: {runAsUser: 7471}} | runs as the proxy's UID
          {securityContext: {}} | set runAsUser
          {securityContext: {runAsUser: 0}} | keeps NET_RAW or SETUID
          {containers: [{name: istio-proxy}]} | service mesh
          {containers: [{name: postern}]} | rename it
          {containers: [{name: a, envFrom: [{secretRef: {name: postern-sidecar-ca}}]}]} | sidecar alone
          {containers: [{name: a, volumeMounts: [{name: postern-token}]}]} | sidecar's volume
          {containers: [{name: a, securityContext: {privileged: true}}]} | privileged
          {containers: [{name: a, securityContext: {allowPrivilegeEscalation: true}}]} | could become
          {containers: [{name: a, securityContext: {capabilities: {drop: [SETUID]}}}]} | keeps NET_RAW
          {containers: [{name: a, securityContext: {capabilities: {add: [NET_ADMIN]}}}]} | NET_ADMIN
          {initContainers: [{name: a, securityContext: {capabilities: {add: [CAP_SETUID]}}}]} | SETUID
          """)
  void everyWayRoundIsRefused(String spec, String reason) {
    assertRefused(() -> injected(spec), reason);
  }

  @Test
  void podWithNoSidecarCannotHaveItsVaultLogin() throws Refused {
    String pod =
        "{spec: {volumes: [{projected: {sources: [{serviceAccountToken: {audience: %s}}]}}]}}";
    SidecarPod.checkWithout(yaml(pod.formatted("other")));
    assertRefused(
        () -> SidecarPod.checkWithout(yaml(pod.formatted("postern-sidecar"))), "logs in to Vault");
  }

  @Test
  void laterWebhookCannotChangeTheSidecar() throws Refused {
    ObjectNode pod = injected("{}");
    pod.withArray("/spec/initContainers/1/env").addObject().put("name", "JAVA_TOOL_OPTIONS");

    assertRefused(() -> SidecarPod.checkInjected(pod, "sb", "python", SETTINGS), "changed it");
    assertRefused(() -> SidecarPod.checkUpdate(injected("{}"), pod), "cannot be changed");
  }

  @Test
  void ephemeralContainerIsHeldToTheSameRules() throws Refused {
    ObjectNode before = injected("{}");
    ObjectNode pod = before.deepCopy();
    ObjectNode debug = pod.withArray("/spec/ephemeralContainers").addObject().put("name", "debug");
    assertRefused(() -> SidecarPod.checkUpdate(before, pod), "keeps NET_RAW");

    debug.set("securityContext", before.at("/spec/containers/0/securityContext"));
    SidecarPod.checkUpdate(before, pod);

    debug.put("targetContainerName", "postern");
    assertRefused(() -> SidecarPod.checkUpdate(before, pod), "share the sidecar's processes");
  }

  private static ObjectNode injected(String spec) throws Refused {
    ObjectNode pod =
        yaml("{spec: {securityContext: {runAsUser: 1000}, containers: [{name: agent}]}}");
    pod.withObjectProperty("spec").setAll(yaml(spec));
    SidecarPod.inject(pod, "sb", "python", SETTINGS);
    return pod;
  }

  private static ObjectNode yaml(String text) {
    return JSON.valueToTree(new Yaml().load(text));
  }

  private static void assertRefused(ThrowingCallable step, String reason) {
    assertThatThrownBy(step)
        .isInstanceOfSatisfying(Refused.class, why -> assertThat(why.detail()).contains(reason));
  }
}

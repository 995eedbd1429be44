package dev.postern.kubernetes.node;

import static dev.postern.kubernetes.node.FakeApi.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.identity.Client;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.binding.DefaultPolicies;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.node.PodResolver.Lookup;
import java.net.InetAddress;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PodResolverTest {
  static final InetAddress ADDRESS = InetAddress.getLoopbackAddress();
  static final String OWNER =
      "{'apiVersion': 'agents.x-k8s.io/v1beta1', 'kind': 'Sandbox', 'name': 'sb', 'uid': 's1'}";
  static final String CLAIMED =
      """
      'ownerReferences': [
        {'apiVersion': 'extensions.agents.x-k8s.io/v1beta1', 'kind': 'SandboxClaim', 'name': 'task'}]
      """;
  static final String HASH = Names.templateHash("python");

  final Map<Kind, Lookup> cluster = new EnumMap<>(Kind.class);
  DefaultPolicies defaults = new DefaultPolicies(Map.of("*", "fallback"));

  @BeforeEach
  void claimedSandbox() {
    has(Kind.NAMESPACE, "'labels': {'postern/inject': 'enabled'}");
    has(Kind.SANDBOX, sandboxOf("python") + ", " + CLAIMED);
    has(Kind.TEMPLATE, "'annotations': {'postern/policy': 'coding', 'postern/allow': 'A.test'}");
  }

  @Test
  void templateChoosesAndThePodsOwnAnnotationsDoNot() {
    assertThat(answer(OWNER, HASH))
        .isEqualTo(
            new IdentityResult.Known(
                new Client(
                    "p1",
                    "ns/pod",
                    ADDRESS,
                    "coding",
                    "ns",
                    "sb",
                    "python",
                    "task",
                    List.of("a.test"),
                    null)));
  }

  @Test
  void podWithNoTemplateGetsTheDefaultIfThereIsOne() {
    IdentityResult fallback =
        new IdentityResult.Known(
            new Client(
                "p1", "ns/pod", ADDRESS, "fallback", "ns", null, null, null, List.of(), null));
    has(Kind.SANDBOX, "'uid': 's1'");

    assertThat(answer("", null)).isEqualTo(fallback);
    assertThat(answer(OWNER, null))
        .isEqualTo(
            new IdentityResult.Known(
                new Client(
                    "p1", "ns/pod", ADDRESS, "fallback", "ns", "sb", null, null, List.of(), null)));
    defaults = new DefaultPolicies(Map.of("other", "fallback"));
    assertDenied(answer("", null), "No policy applies");
  }

  @Test
  void hashLabelMustAgreeWithTheSandbox() {
    assertDenied(answer(OWNER, Names.templateHash("wide")), "disagrees");
    assertDenied(answer(OWNER, null), "disagrees");
    assertDenied(answer("", HASH), "no Sandbox");
    assertDenied(answer(OWNER.replace("agents.x-k8s.io", "other.test"), HASH), "no Sandbox");
  }

  @Test
  void sandboxMustBeTheOneOwner() {
    assertDenied(answer(OWNER.replace("s1", "s0"), HASH), "replaced");
    assertDenied(answer(OWNER + "," + OWNER, HASH), "Several");
    cluster.put(Kind.SANDBOX, new Lookup.Absent());
    assertDenied(answer(OWNER, HASH), "no Sandbox ns/sb");
  }

  @Test
  void templateThatCannotBeUsedIsNeverDefaulted() {
    has(Kind.TEMPLATE, "'annotations': {'postern/topology': 'sidecar'}");
    assertDenied(answer(OWNER, HASH), "sidecar");
    has(Kind.TEMPLATE, "'annotations': {'postern/polcy': 'coding'}");
    assertDenied(answer(OWNER, HASH), "postern/polcy");
    cluster.put(Kind.TEMPLATE, new Lookup.Absent());
    assertDenied(answer(OWNER, HASH), "no SandboxTemplate");
    cluster.put(Kind.TEMPLATE, new Lookup.Stale());
    assertDenied(answer(OWNER, HASH), "out of touch");
    cluster.put(Kind.TEMPLATE, new Lookup.Unanswered());
    assertThat(answer(OWNER, HASH)).isInstanceOf(IdentityResult.Pending.class);
    has(Kind.SANDBOX, "'uid': 's1', " + CLAIMED);
    assertDenied(answer(OWNER, null), "names no template");
  }

  @Test
  void textThatIsNoNameNeverReachesASelector() {
    has(Kind.SANDBOX, sandboxOf("a&fieldSelector="));

    assertDenied(answer(OWNER, Names.templateHash("a&fieldSelector=")), "impossible name");
  }

  @Test
  void hostNetworkAndUnlabelledNamespacesAreDenied() {
    assertDenied(answerTo("{'spec': {'hostNetwork': true}}"), "node's own network");
    has(Kind.NAMESPACE, "'labels': {'postern/inject': 'disabled'}");
    assertDenied(answer(OWNER, HASH), "not labelled");
  }

  static String sandboxOf(String template) {
    return "'uid': 's1', 'annotations': {'%s': '%s'}".formatted(Names.TEMPLATE_REF, template);
  }

  static void assertDenied(IdentityResult answer, String why) {
    assertThat(answer)
        .isInstanceOfSatisfying(
            IdentityResult.Denied.class, denied -> assertThat(denied.detail()).contains(why));
  }

  void has(Kind kind, String metadata) {
    cluster.put(
        kind,
        new Lookup.Found(
            ResourceSnapshot.read(kind, json("{'metadata': {" + metadata + "}}"), defaults)));
  }

  IdentityResult answer(String owners, String hash) {
    String label = hash == null ? "" : "'" + Names.TEMPLATE_HASH + "': '" + hash + "'";
    return answerTo(
        """
        {'metadata': {'uid': 'p1', 'namespace': 'ns', 'name': 'pod', 'ownerReferences': [%s],
          'labels': {%s}, 'annotations': {'postern/policy': 'wide'}}}
        """
            .formatted(owners, label));
  }

  IdentityResult answerTo(String pod) {
    return new PodResolver(query -> cluster.get(query.kind()), defaults)
        .of((ResourceSnapshot.Pod) ResourceSnapshot.read(Kind.POD, json(pod), defaults), ADDRESS);
  }
}

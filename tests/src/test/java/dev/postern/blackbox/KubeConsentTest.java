package dev.postern.blackbox;

import static dev.postern.kit.Installation.awaitOutcome;
import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.inBackground;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.Command;
import dev.postern.kit.Installation;
import dev.postern.kit.KubeApi;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Tenant;
import dev.postern.kit.Wire;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Grants and approvals as objects. What needs a port-forward is in {@code tests/cluster/run}. */
abstract class KubeConsentTest {
  static Installation kube;
  static Tenant tenant;
  static Sandbox sandbox;
  static Sandbox neighbour;

  @BeforeAll
  static void start(Installation shared) {
    kube = shared;
    tenant = kube.tenant("consent");
    kube.policy(
            "asking", "allow: [{%s, paths: [/ask/**], ask: true}]".formatted(kube.origin.rule()))
        .object();
    sandbox = kube.in(kube.podUnder(tenant, "asking"));
    neighbour = kube.in(tenant.runningPod("neighbour", "asking", kube.newAddress()));
    awaitOutcome(sandbox, kube.origin, "/", "403 path_not_allowed");
  }

  /** The lab's hosts are on loopback, so a request that a grant allows fails at the next check. */
  private static final String GRANTED = "403 private_address";

  private static final String DENIED = "403 path_not_allowed";

  @Test
  void grantHoldsForItsPodUntilItIsRevoked() {
    JsonNode grant = grant("docs", "by: someone-else, expires: '2099-01-01T00:00:00Z'").object();

    awaitOutcome(sandbox, kube.origin, "/docs", GRANTED);
    assertThat(neighbour.get(kube.origin, "/docs").outcome()).isEqualTo(DENIED);
    assertThat(grant.at("/spec/by").asText()).isEqualTo("admin");
    assertThat(Instant.parse(grant.at("/spec/expires").asText()))
        .isBefore(Instant.now().plus(Duration.ofHours(2)));
    assertThat(
            kube.api
                .patch("consent", "egressgrants/docs", "{'spec': {'paths': ['/**']}}")
                .refusal())
        .contains("cannot be changed");
    assertThat(postern("grant", "list").output()).contains("consent:docs  consent/asking may GET");
    postern("grant", "revoke", "consent:docs").output();
    awaitOutcome(sandbox, kube.origin, "/docs", DENIED);
    assertThat(control("consent:docs"))
        .containsExactly("grant_created admin", "grant_revoked Kubernetes");
  }

  @Test
  void grantEndsWithItsTimeOrItsUses() {
    grant("brief", "for: 4s").object();
    awaitOutcome(sandbox, kube.origin, "/brief", GRANTED);
    grant("counted", "uses: 2").object();

    awaitOutcome(sandbox, kube.origin, "/counted", GRANTED);
    assertThat(sandbox.get(kube.origin, "/counted").outcome()).isEqualTo(GRANTED);
    assertThat(sandbox.get(kube.origin, "/counted").outcome()).isEqualTo(DENIED);
    eventually()
        .until(
            () ->
                kube.api
                        .get("consent", "egressgrants/counted")
                        .object()
                        .at("/status/usesLeft")
                        .asInt(-1)
                    == 0);
    eventually().until(() -> kube.api.get("consent", "egressgrants/brief").status() == 404);
    assertThat(sandbox.get(kube.origin, "/brief").outcome()).isEqualTo(DENIED);
  }

  @Test
  void usesThatAnotherProxyHoldsAreNotSpent() {
    grant("held", "uses: 100000").object();
    awaitOutcome(sandbox, kube.origin, "/held", GRANTED);

    kube.api
        .patch("consent", "egressgrants/held/status", "{'status': {'holder': 'another'}}")
        .object();

    awaitOutcome(sandbox, kube.origin, "/held", DENIED);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          pod: absent, host: a.test, methods: [GET], paths: [/]             | is gone
          pod: asking, podUID: other, host: a.test, methods: [GET], paths: [/] | replaced
          pod: asking, host: "*.test", methods: [GET], paths: [/]           | host
          pod: asking, host: a.test, methods: [CONNECT], paths: [/]         | opens no tunnel
          pod: asking, host: a.test, methods: [], paths: [/]                | from 1 to 32
          pod: asking, host: a.test, methods: [GET], paths: [no-slash]      | start with a slash
          pod: asking, host: a.test, methods: [GET], paths: [/], for: 31d   | 30d at most
          """)
  void wrongGrantIsRefused(String spec, String why) {
    assertThat(create("wrong", spec).refusal()).contains("denied the request", why);
  }

  @Test
  void requestIsApprovedByAPatchThatCanChangeNothingElse() {
    CompletableFuture<Reply> reply = post("/ask/release", "version=1");
    JsonNode approval = awaitApproval("/ask/release");
    String resource = "egressapprovals/" + approval.at("/metadata/name").asText();
    assertThat(approval.at("/spec/request/body").asText()).isEqualTo("version=1");

    assertThat(
            kube.api
                .patch(
                    "consent",
                    resource,
                    "{'spec': {'decision': 'Approved', 'request': {'body': 'harmless'}}}")
                .refusal())
        .contains("change nothing else");
    assertThat(kube.origin.targets()).doesNotContain("/ask/release");
    kube.api
        .patch("consent", resource, "{'spec': {'decision': 'Approved', 'by': 'someone-else'}}")
        .object();

    assertThat(reply.join().outcome()).isEqualTo("200");
    eventually().until(() -> kube.api.get("consent", resource).status() == 404);
    eventually()
        .untilAsserted(
            () ->
                assertThat(control(approval.at("/metadata/name").asText()))
                    .containsExactly("approval_approved admin"));
  }

  @Test
  void commandsListAndRejectAndALongBodyIsSaidToBeCut() {
    CompletableFuture<Reply> reply = post("/ask/long", "x".repeat(20_000));
    String id = awaitApproval("/ask/long").at("/metadata/name").asText();

    assertThat(postern("approval", "list").output())
        .contains(id + "  consent/asking  POST", "NOT ALL IS SHOWN");
    postern("approval", "reject", id, "--reason", "not today").output();

    assertThat(reply.join().outcome()).isEqualTo("403 approval_rejected");
    assertThat(reply.join().body()).contains("not today");
  }

  @Test
  void approvalThatIsSwappedForAnotherIsANo() {
    CompletableFuture<Reply> reply = post("/ask/swapped", "x");
    String id = awaitApproval("/ask/swapped").at("/metadata/name").asText();

    kube.api.delete("consent", "egressapprovals/" + id);
    kube.api
        .create(
            "consent",
            "egressapprovals",
            """
            apiVersion: postern.dev/v1alpha1
            kind: EgressApproval
            metadata: {name: %s, labels: {postern.dev/node: %s}}
            spec: {request: {url: harmless}, decision: Approved, by: admin}
            """
                .formatted(id, Tenant.NODE))
        .object();

    assertThat(reply.join().outcome()).isEqualTo("403 approval_rejected");
  }

  @Test
  void reviewPortDraftsAGrantAndChangesNothing() {
    String denial = sandbox.get(kube.origin, "/drafted").header("Postern-Request-Id");
    String body = "{\"request\": \"" + denial + "\"}";

    eventually()
        .untilAsserted(
            () ->
                assertThat(review("POST", "/v1/grant-drafts", body).body())
                    .contains("consent/asking", "/drafted"));

    assertThat(review("POST", "/v1/grants", body).status()).isEqualTo(404);
    assertThat(sandbox.get(kube.origin, "/drafted").outcome()).isEqualTo(DENIED);
    String file = Audit.parse(review("GET", "/v1/log", "").body()).at("/0/id").asText();
    assertThat(review("GET", "/v1/log/" + file + "?offset=0", "").body())
        .startsWith("{\"v\":1,")
        .endsWith("}\n");
  }

  @Test
  void grantsOfOtherNodesNeverReachThisProxy() {
    assertThat(kube.cluster.eventsOf(Installation.SYSTEM, "postern"))
        .filteredOn(event -> event.path("verb").asText().matches("list|watch"))
        .filteredOn(
            event -> !event.path("requestURI").asText().contains("fieldSelector=metadata.name"))
        .filteredOn(
            event -> event.at("/objectRef/resource").asText().matches("egress(grants|approvals)"))
        .isNotEmpty()
        .allMatch(
            event ->
                event
                    .path("requestURI")
                    .asText()
                    .matches(".*labelSelector=postern.dev(/|%2F)node%3D" + Tenant.NODE + "(&.*)?"));
  }

  private static KubeApi.Answer grant(String name, String more) {
    return create(
        name,
        "pod: asking, host: '%s', methods: [GET], paths: [/%s], %s"
            .formatted(kube.origin.authority(), name, more));
  }

  private static KubeApi.Answer create(String name, String spec) {
    return kube.api.create(
        "consent",
        "egressgrants",
        "apiVersion: postern.dev/v1alpha1\nkind: EgressGrant\nmetadata: {name: %s}\nspec: {%s}"
            .formatted(name, spec));
  }

  private static CompletableFuture<Reply> post(String path, String body) {
    CompletableFuture<Reply> reply = new CompletableFuture<>();
    return inBackground(() -> reply.complete(sandbox.post(kube.origin, path, body)))
        .thenCompose(done -> reply);
  }

  private static JsonNode awaitApproval(String path) {
    return eventually()
        .until(
            () ->
                kube.api
                    .get("consent", "egressapprovals")
                    .object()
                    .path("items")
                    .valueStream()
                    .filter(item -> item.at("/spec/request/url").asText().endsWith(path))
                    .findFirst(),
            Optional::isPresent)
        .orElseThrow();
  }

  private static List<String> control(String id) {
    sandbox.get(kube.origin, "/after/" + id);
    kube.proxy.audit().request("/after/" + id);
    return kube.proxy.audit().events("control").stream()
        .filter(record -> record.path("id").asText().equals(id))
        .map(record -> record.path("action").asText() + " " + record.path("by").asText())
        .toList();
  }

  private static Reply review(String method, String target, String body) {
    try (Wire wire = Wire.toLoopback(kube.node.portFor(9902))) {
      return wire.send(
              "%s %s HTTP/1.1\nHost: a\nContent-Length: %d\n\n%s"
                  .formatted(method, target, body.length(), body))
          .reply();
    }
  }

  private static Command postern(Object... words) {
    return kube.lab.jar(words).with("--cluster").env("KUBECONFIG", kube.cluster.adminKubeconfig());
  }
}

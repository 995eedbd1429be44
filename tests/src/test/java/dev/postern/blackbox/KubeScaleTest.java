package dev.postern.blackbox;

import static dev.postern.kit.Installation.SYSTEM;
import static dev.postern.kit.Installation.awaitOutcome;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.inBackground;
import static dev.postern.kit.Tenant.podSpec;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Installation;
import dev.postern.kit.Steps;
import dev.postern.kit.Tenant;
import dev.postern.kit.Tunnel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The node proxy's cost does not grow with the rest of the cluster. */
abstract class KubeScaleTest {
  static final int SANDBOXES = 2_000;
  static final int WRITERS = 8;
  static final String GRANT =
      """
      apiVersion: postern.dev/v1alpha1
      kind: EgressGrant
      metadata: {name: far-%1$d}
      spec: {pod: far-%1$d, host: a.test, methods: [GET], paths: [/]}
      """;

  /** About 130 bytes a Sandbox. */
  static final long NOISE_BYTES = 256 * 1024;

  @Test
  @Timeout(300)
  void sandboxesAndGrantsOfOtherNodesCostNoMemoryAndNoRequests(Installation kube) {
    Tenant crowd = kube.tenant("crowd");
    crowd.template("python", "postern/policy: coding").object();
    roundTrip(kube, crowd, "warm-up");
    List<String> alone = requestsDuring(kube, () -> roundTrip(kube, crowd, "alone"));
    long heapAlone = kube.proxy.liveHeapBytes();

    List<String> whileFilling = requestsDuring(kube, () -> fill(crowd));
    List<String> crowded = requestsDuring(kube, () -> roundTrip(kube, crowd, "crowded"));
    long heapCrowded = kube.proxy.liveHeapBytes();

    System.out.printf(
        "node proxy alone: %d bytes, %s; among %d Sandboxes: %d bytes, %s%n",
        heapAlone, alone, SANDBOXES, heapCrowded, crowded);
    assertThat(whileFilling).isEmpty();
    assertThat(crowded).isNotEmpty().isEqualTo(alone);
    assertThat(heapCrowded).isLessThan(heapAlone + NOISE_BYTES);
    // So a proxy that starts in a full cluster is sent no more than this one was.
    assertThat(kube.cluster.eventsOf(SYSTEM, "postern"))
        .filteredOn(event -> event.at("/objectRef/resource").asText().matches("pods|sandbox.*"))
        .extracting(event -> event.path("requestURI").asText())
        .isNotEmpty()
        .allMatch(uri -> uri.matches(".*fieldSelector=[^&]*(spec.nodeName|metadata.name).*"));
  }

  /** Each Sandbox has a watch, and the API server allows a connection 100 streams. */
  @Test
  @Timeout(300)
  void everySandboxOfAFullNodeIsServed(Installation kube) {
    Tenant full = kube.tenant("full");
    full.template("python", "postern/policy: coding").object();
    List<JsonNode> pods =
        IntStream.rangeClosed(1, 110)
            .mapToObj(n -> full.runningPod("near-" + n, "python", "127.0.2." + n))
            .toList();

    try {
      pods.forEach(pod -> awaitOutcome(kube.in(pod), kube.origin, "/own", "200"));
      eventually().until(() -> KubeNodeTest.secondsOutOfTouch(kube) == 0);
    } finally {
      kube.api.delete("full", "pods");
    }
    awaitOutcome(kube.in(pods.get(109)), kube.origin, "/own", "403 unknown_client");
  }

  /** A Pod's whole life on this node. Events come in order, so the proxy has seen all before it. */
  static void roundTrip(Installation kube, Tenant tenant, String name) {
    Tunnel open =
        kube.in(tenant.runningPod(name, "python", kube.newAddress())).tunnel(kube.origin, HTTP_2);
    assertThat(open.get("/own").outcome()).isEqualTo("200");
    kube.api.delete(tenant.name(), "pods/" + name);
    eventually().until(() -> !open.isOpen());
  }

  static void fill(Tenant tenant) {
    // Past the webhook, which would take most of the time and is not what is measured.
    tenant.inject("paused");
    AtomicInteger next = new AtomicInteger();
    Steps.Step writer =
        () -> {
          for (int n = next.getAndIncrement(); n < SANDBOXES; n = next.getAndIncrement()) {
            String elsewhere = podSpec("nodeName: other-" + n % 50 + ",", "");
            tenant.pod("far-" + n, "python", elsewhere).object();
            if (n % 4 == 0) {
              tenant.api().create(tenant.name(), "egressgrants", GRANT.formatted(n)).object();
            }
          }
        };
    Stream.generate(() -> inBackground(writer))
        .limit(WRITERS)
        .toList()
        .forEach(CompletableFuture::join);
    tenant.inject("enabled");
  }

  /** By the API server's own log, less pulses, and renewals of the watches of other tests' Pods. */
  static List<String> requestsDuring(Installation kube, Runnable work) {
    int before = kube.cluster.eventsOf(SYSTEM, "postern").size();
    work.run();
    return kube.cluster.eventsOf(SYSTEM, "postern").stream()
        .skip(before)
        .filter(event -> event.path("stage").asText().equals("RequestReceived"))
        .filter(event -> !isRenewal(event))
        .filter(event -> !event.path("requestURI").asText().endsWith("postern-pulse"))
        .map(event -> event.path("verb").asText() + " " + event.at("/objectRef/resource").asText())
        .sorted()
        .toList();
  }

  static boolean isRenewal(JsonNode event) {
    return event.path("verb").asText().equals("watch")
        && !event.at("/objectRef/namespace").asText().equals("crowd");
  }
}

package dev.postern.kubernetes.node;

import static dev.postern.kubernetes.node.AddressTrackerTest.ADDRESS;
import static dev.postern.kubernetes.node.AddressTrackerTest.DEFAULTS;
import static dev.postern.kubernetes.node.AddressTrackerTest.outcome;
import static dev.postern.kubernetes.node.AddressTrackerTest.running;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.postern.core.identity.Evidence;
import dev.postern.core.net.IpLiteral;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class NodeIdentityTest {
  static final String LABELLED =
      "{'metadata': {'uid': 'n', 'labels': {'postern/inject': 'enabled'}}}";

  final FakeApi api = new FakeApi();
  final RecordedEvents events = new RecordedEvents();
  NodeIdentity identity;

  @AfterEach
  void stop() {
    identity.close();
  }

  @Test
  void unknownAddressIsDeniedAfterItsWaitWithNoCall() {
    startWithPod(Duration.ofMinutes(5));
    int calls = api.calls.size();

    assertThatThrownBy(
            () -> identity.authenticate(Evidence.of(IpLiteral.parse("192.0.2.9"), null)).join())
        .hasMessageContaining("unknown_client");
    assertThat(api.calls).hasSize(calls);
  }

  @Test
  void requestInsideAConnectThatHasWaitedDoesNotWaitAgain() {
    startWithPod(Duration.ofMinutes(5));
    var stranger = IpLiteral.parse("192.0.2.9");

    var refusedAtOnce =
        identity
            .authenticate(Evidence.of(stranger, null))
            .handle(
                (client, refusal) ->
                    identity.authenticate(Evidence.of(stranger, null)).isCompletedExceptionally());

    assertThat(refusedAtOnce.join()).isTrue();
    soon(() -> !identity.authenticate(Evidence.of(stranger, null)).isDone());
  }

  @Test
  void expiredWatchKeepsServingAndThenCatchesUp() {
    startWithPod(Duration.ofMinutes(5));

    api.open("pods", true).sends("{'type': 'ERROR', 'object': {'code': 410}}");
    FakeApi.Call relist = api.open("pods", false);
    assertThat(caller()).isEqualTo("a");
    relist.lists(running("b"));

    soon(() -> caller().equals("b") && events.seen.contains("ended a"));
  }

  @Test
  void lostApiServerIsTrustedOnlySoLong() {
    startWithPod(Duration.ofMillis(1));

    api.open("pods", true).end().completeExceptionally(new IOException("reset"));
    soon(() -> caller().contains("out of touch"));
    assertThat(identity.whyNotReady()).isPresent();

    api.open("pods", false).lists(running("a"));
    soon(() -> caller().equals("a") && identity.whyNotReady().isEmpty());
  }

  @Test
  void lookUpsEndWithTheLastPodThatNeedsThem() {
    startWithPod(Duration.ofMinutes(5));
    FakeApi.Call namespace = api.open("namespaces", true);

    api.open("pods", true).sends("{'type': 'DELETED', 'object': " + running("a") + "}");

    soon(() -> namespace.end().isCancelled() && events.seen.contains("ended a"));
  }

  void startWithPod(Duration staleAfter) {
    var settings =
        new NodeSettings("node", DEFAULTS, Duration.ofMillis(20), staleAfter, null, null);
    identity = new NodeIdentity(settings, api, () -> {});
    identity.start(events);
    api.open("pods", false).lists(running("a"));
    FakeApi.Call namespace = api.open("namespaces", false);
    assertThat(identity.whyNotReady()).isPresent();
    namespace.lists(LABELLED);
    soon(() -> identity.whyNotReady().isEmpty());
    api.open("namespaces", true);
    assertThat(caller()).isEqualTo("a");
  }

  String caller() {
    return outcome(identity.authenticate(Evidence.of(ADDRESS, null)));
  }

  static void soon(Callable<Boolean> condition) {
    await().pollInterval(Duration.ofMillis(5)).until(condition);
  }
}

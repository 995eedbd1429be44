package dev.postern.kubernetes.node;

import static dev.postern.kubernetes.node.FakeApi.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.identity.Client;
import dev.postern.core.net.IpLiteral;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.binding.DefaultPolicies;
import java.net.InetAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class AddressTrackerTest {
  static final DefaultPolicies DEFAULTS = new DefaultPolicies(Map.of("*", "default"));
  static final InetAddress ADDRESS = IpLiteral.parse("192.0.2.1");
  static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

  final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
  final IdentityTable directory = new IdentityTable(timer, Duration.ofMinutes(1));
  final List<String> answersWhileClosing = new ArrayList<>();
  final RecordedEvents events =
      new RecordedEvents() {
        @Override
        public void disconnect(InetAddress address, Duration minimumAge) {
          super.disconnect(address, minimumAge);
          answersWhileClosing.add(outcome(directory.authenticate(address)));
        }
      };
  final AddressTracker occupancy = new AddressTracker(directory, events, Duration.ofSeconds(5));

  @AfterEach
  void stop() {
    timer.shutdownNow();
  }

  @Test
  void newPodIsWaitedForAndKeepsOnlyItsRecentConnections() {
    CompletableFuture<Client> early = directory.authenticate(ADDRESS);
    assertThat(early).isNotDone();

    assertThat(at(0, running("a"))).containsExactly("close 192.0.2.1 from 5s", "changed");

    assertThat(outcome(early)).isEqualTo("a");
    assertThat(outcome(directory.authenticate(IpLiteral.parse("2001:db8::1")))).isEqualTo("a");
    assertThat(at(1, running("a"))).isEmpty();
  }

  @Test
  void connectionsCloseWhileTheAddressIsNobodys() {
    at(0, running("a"));

    assertThat(at(1, running("b")))
        .containsExactly("close 192.0.2.1 from 0s", "ended a", "changed");

    assertThat(answersWhileClosing).containsOnly("waiting");
    assertThat(outcome(directory.authenticate(ADDRESS))).isEqualTo("b");
  }

  @Test
  void podThatVanishedUnfinishedMayHaveMadeTheEarlyConnections() {
    at(0, running("a"));
    at(1);
    assertThat(at(2, running("b"))).contains("close 192.0.2.1 from 0s");

    at(3);
    assertThat(at(60, running("c"))).contains("close 192.0.2.1 from 5s");
  }

  @Test
  void finishedPodHoldsNoAddress() {
    at(0, running("a"));

    assertThat(at(1, pod("a", "Failed", ""))).contains("close 192.0.2.1 from 0s", "ended a");
    assertThat(at(2, pod("a", "Failed", ""), running("b"))).contains("close 192.0.2.1 from 5s");
    assertThat(outcome(directory.authenticate(ADDRESS))).isEqualTo("b");
  }

  @Test
  void terminatingPodIsServedUntilItsGraceEnds() {
    String leaving = pod("a", "Running", ", 'deletionTimestamp': '2030-01-01T00:00:30Z'");

    at(29, leaving);
    assertThat(outcome(directory.authenticate(ADDRESS))).isEqualTo("a");
    assertThat(at(30, leaving)).contains("ended a");
    assertThat(directory.authenticate(ADDRESS)).isNotDone();
  }

  @Test
  void sharedAddressIsNobodys() {
    at(0, running("a"));

    assertThat(at(1, running("a"), running("b")))
        .containsExactly("close 192.0.2.1 from 0s", "changed");
    assertThat(outcome(directory.authenticate(ADDRESS))).contains("unknown_client: Several Pods");
  }

  @Test
  void waitersAreBoundedForEachAddressAndInAll() {
    for (int n = 0; n < IdentityTable.MAX_WAITERS; n++) {
      InetAddress address =
          IpLiteral.parse("192.0.2." + (1 + n / IdentityTable.MAX_WAITERS_PER_ADDRESS));
      assertThat(directory.authenticate(address).isDone()).isFalse();
      if (n + 1 == IdentityTable.MAX_WAITERS_PER_ADDRESS) {
        assertThat(outcome(directory.authenticate(address))).contains("overloaded");
      }
    }
    InetAddress another = IpLiteral.parse("192.0.2.200");
    assertThat(outcome(directory.authenticate(another))).contains("overloaded");

    at(0, running("a"));

    assertThat(directory.authenticate(another)).isNotDone();
  }

  static String outcome(CompletableFuture<Client> answer) {
    return answer.handle((client, e) -> e == null ? client.id() : e.getMessage()).getNow("waiting");
  }

  static String running(String uid) {
    return pod(uid, "Running", "");
  }

  static String pod(String uid, String phase, String metadata) {
    return """
    {'metadata': {'uid': '%s', 'namespace': 'ns', 'name': 'pod', 'resourceVersion': '2' %s},
     'status': {'phase': '%s', 'podIPs': [{'ip': '192.0.2.1'}, {'ip': '2001:db8::1'}]}}
    """
        .formatted(uid, metadata, phase);
  }

  /** The events of an update, less those of the IPv6 address. */
  List<String> at(int second, String... pods) {
    events.seen.clear();
    occupancy.update(
        Stream.of(pods)
            .map(pod -> (ResourceSnapshot.Pod) ResourceSnapshot.read(Kind.POD, json(pod), DEFAULTS))
            .toList(),
        new PodResolver(
            query -> new PodResolver.Lookup.Found(new ResourceSnapshot.Namespace(true)), DEFAULTS),
        START.plusSeconds(second));
    return events.seen.stream().filter(event -> !event.contains("2001:")).toList();
  }
}

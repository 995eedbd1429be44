package dev.postern.substrate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ActorCheckTest {
  private static final String DOMAIN = "spiffe://actors.test";
  private static final String ID = DOMAIN + "/worker-for-actor/a/b";
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  // In hex, so that the code under test does not encode its own fixtures.
  private static final String ACTOR_A_B = "0a06" + "0a0161" + "120162";
  private static final String TEMPLATE_T = "1206" + "0a0161" + "120174";
  private static final String STATE = "2a0208";
  private static final String RUNNING = ACTOR_A_B + TEMPLATE_T + STATE + "02";

  @TempDir Path folder;
  private final AtomicLong nanos = new AtomicLong();
  private final List<ActorCheck> opened = new ArrayList<>();
  private String serverBundle;
  private String clientBundle;
  private ControlServer server;
  private SubstrateSettings settings;
  private ActorCheck check;

  @BeforeEach
  void start() throws Exception {
    serverBundle = ControlServer.bundle("127.0.0.1");
    clientBundle = ControlServer.bundle("127.0.0.1");
    server = new ControlServer(serverBundle, clientBundle);
    settings =
        new SubstrateSettings(
            Authority.parse("127.0.0.1", server.port()),
            Files.writeString(folder.resolve("trust.pem"), serverBundle),
            Files.writeString(folder.resolve("own.pem"), clientBundle));
    check = open(PATIENCE);
    answer(RUNNING);
  }

  @AfterEach
  void stop() {
    opened.forEach(ActorCheck::close);
    server.close();
  }

  @Test
  void runningOrResumingActorPasses() {
    assertThat(check.requireRunning(ID).join()).isTrue();
    assertThat(server.requests).containsExactly(message(ACTOR_A_B));

    passSeconds(2);
    String unknownField = "7801";
    answer(ACTOR_A_B + STATE + "01" + unknownField);
    assertThat(check.requireRunning(DOMAIN + "/ateom-for-actor/a/b").join()).isTrue();
  }

  @Test
  void onlyATunnelsIdIsAskedAbout() {
    for (String path :
        List.of(
            "/actor/a/b",
            "/actor/worker-for-actor/a/b",
            "/worker-for-actor/a",
            "/worker-for-actor/a/b/c",
            "/worker-for-actor/a/b\n",
            "/worker-for-actor/a/%62")) {
      assertRefused(check.requireRunning(DOMAIN + path), 403, "not that of an actor's tunnel");
    }
    assertThat(server.requests).isEmpty();
  }

  @Test
  void everyOtherStateIsRefusedAndNoRefusalIsKept() {
    for (String state : List.of("00", "03", "05", "06", "07", "63")) {
      answer(ACTOR_A_B + STATE + state);
      assertRefused(check.requireRunning(ID), 403, "a/b is not running");
    }
    answer(ACTOR_A_B + STATE + "04");
    assertRefused(check.requireRunning(ID), 403, "SUSPENDED");
    assertThat(check.actorsInMemory()).isZero();

    answer(RUNNING);
    assertThat(check.requireRunning(ID).join()).isTrue();
  }

  @Test
  void answerAboutAnotherActorIsRefused() {
    assertRefused(check.requireRunning(DOMAIN + "/worker-for-actor/a/c"), 403, "not about");
    assertRefused(check.requireRunning(DOMAIN + "/worker-for-actor/c/b"), 403, "not about");
  }

  @Test
  void unknownShapeIsRefused() {
    String statusAsNumber = ACTOR_A_B + "2802";
    String statusInField7 = ACTOR_A_B + "3a020802";
    String twoStatuses = ACTOR_A_B + STATE + "04" + STATE + "02";
    for (String hex : List.of("", statusAsNumber, statusInField7, twoStatuses, RUNNING + "32ff")) {
      answer(hex);
      assertRefused(check.requireRunning(ID), 403, "a/b");
    }
  }

  @Test
  void errorIsRefusedEvenAfterAYes() {
    server.script = call -> call.onError(Status.NOT_FOUND.asException());
    assertRefused(check.requireRunning(ID), 403, "no actor a/b");

    server.script =
        call -> {
          call.onNext(message(RUNNING));
          call.onError(Status.INTERNAL.withDescription("db.internal.test").asException());
        };
    assertThat(assertRefused(check.requireRunning(ID), 503, "INTERNAL").detail())
        .doesNotContain("db.internal.test");
  }

  @Test
  void silenceIsRefused() throws Exception {
    server.script = call -> {};
    assertRefused(open(Duration.ofMillis(100)).requireRunning(ID), 503, "could not ask");
  }

  @Test
  void yesIsKeptForTwoSecondsAndThenLeavesMemory() {
    check.requireRunning(ID).join();
    answer(ACTOR_A_B + STATE + "04");

    passSeconds(1);
    assertThat(check.requireRunning(ID)).isCompletedWithValue(true);
    passSeconds(1);
    await().atMost(PATIENCE).until(() -> check.actorsInMemory() == 0);
    assertRefused(check.requireRunning(ID), 403, "SUSPENDED");
  }

  @Test
  void callsForOneActorAreSharedAndThoseOverTheBoundWaitTheirTurn() throws Exception {
    BlockingQueue<StreamObserver<ProtoMessage>> held = new LinkedBlockingQueue<>();
    server.script = held::add;
    check.requireRunning(ID).cancel(false);
    CompletableFuture<Boolean> second = check.requireRunning(ID);
    StreamObserver<ProtoMessage> first = held.take();
    CompletableFuture<Boolean> other = check.requireRunning(DOMAIN + "/worker-for-actor/a/c");
    await().atMost(PATIENCE).until(() -> server.requests.size() == 2);

    CompletableFuture<Boolean> queued = check.requireRunning(DOMAIN + "/worker-for-actor/a/d");
    await()
        .during(Duration.ofMillis(200))
        .atMost(PATIENCE)
        .until(() -> server.requests.size() == 2);
    answer(RUNNING);
    first.onNext(message(RUNNING));
    first.onCompleted();

    assertThat(second.join()).isTrue();
    assertRefused(queued, 403, "not about");
    check.close();
    assertRefused(other, 503, "could not ask");
  }

  @Test
  void bothBundlesReload() throws Exception {
    Files.writeString(settings.caFile(), ControlServer.bundle("127.0.0.1"));
    ActorCheck distrusting = open(PATIENCE);
    assertRefused(distrusting.requireRunning(ID), 503, "UNAVAILABLE");
    Files.writeString(settings.caFile(), serverBundle);
    awaitYes(distrusting);

    Files.writeString(settings.credentialBundle(), ControlServer.bundle("127.0.0.1"));
    ActorCheck distrusted = open(PATIENCE);
    assertRefused(distrusted.requireRunning(ID), 503, "could not ask");
    Files.writeString(settings.credentialBundle(), clientBundle);
    awaitYes(distrusted);
  }

  @Test
  void serverUnderAnotherNameIsNotBelieved() throws Exception {
    String misnamed = ControlServer.bundle("192.0.2.1");
    try (ControlServer other = new ControlServer(misnamed, clientBundle)) {
      other.script = server.script;
      settings =
          new SubstrateSettings(
              Authority.parse("127.0.0.1", other.port()),
              Files.writeString(folder.resolve("other.pem"), misnamed),
              settings.credentialBundle());
      assertRefused(open(PATIENCE).requireRunning(ID), 503, "UNAVAILABLE");
    }
  }

  @Test
  void missingBundleStopsTheStart() throws Exception {
    Files.delete(settings.credentialBundle());
    assertThatThrownBy(() -> ActorCheck.open(settings))
        .isInstanceOf(Misconfigured.class)
        .hasMessageContaining("substrate.credentialBundle");
  }

  private ActorCheck open(Duration timeout) throws Misconfigured {
    ActorCheck made = new ActorCheck(settings, timeout, 2, nanos::get);
    opened.add(made);
    return made;
  }

  private void passSeconds(int seconds) {
    nanos.addAndGet(Duration.ofSeconds(seconds).toNanos());
  }

  private void answer(String hex) {
    server.script =
        call -> {
          call.onNext(message(hex));
          call.onCompleted();
        };
  }

  private static ProtoMessage message(String hex) {
    return new ProtoMessage(ByteString.fromHex(hex));
  }

  private static void awaitYes(ActorCheck check) {
    await()
        .atMost(PATIENCE)
        .until(() -> check.requireRunning(ID).exceptionally(no -> false).join());
  }

  private static Refused assertRefused(CompletableFuture<Boolean> result, int status, String why) {
    Throwable failure = result.handle((yes, thrown) -> thrown).join();
    Refused refused = Refused.from(failure, Reason.BAD_REQUEST, "not refused: " + failure);
    assertThat(refused.detail()).contains(why);
    assertThat(refused.reason()).isEqualTo(Reason.UNKNOWN_CLIENT);
    assertThat(refused.status()).isEqualTo(status);
    return refused;
  }
}

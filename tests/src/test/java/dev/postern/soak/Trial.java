package dev.postern.soak;

import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Lab;
import dev.postern.kit.Load;
import dev.postern.kit.Postern;
import dev.postern.kit.Setup;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.core.ConditionTimeoutException;

/** One watched proxy, under the mix, the abuser and reloads. */
final class Trial {
  final Postern postern;
  private final AtomicInteger sent = new AtomicInteger();
  private final Transfers transfers;
  private final List<Workload> mix;
  private final ExportedLog exported;
  private final LoopWatch watch;
  private final AtomicInteger edition = new AtomicInteger();
  private final List<String> failures = new ArrayList<>();

  Trial(Lab lab) {
    transfers = new Transfers(lab, sent);
    mix =
        List.of(
            transfers,
            new MintedCredentials(lab, sent),
            new InspectedCalls(lab, sent),
            new ModelCalls(lab, sent),
            new Consent(lab, sent),
            new ShortLivedClients(lab, sent));
    exported = new ExportedLog(lab);
    Setup setup =
        lab.postern("%s", nextPolicy())
            .config("temporaryClients", "{policies: [test]}")
            .config(
                "clients",
                "[{name: steady, policy: test, cidr: 127.0.0.1}, {name: abuser, policy: test, cidr: %s}, %s]"
                    .formatted(Abuser.ADDRESS, joined(Workload::clients)));
    mix.forEach(workload -> workload.configure(setup));
    exported.configure(setup);
    postern = setup.start();
    watch = new LoopWatch(lab, postern);
  }

  /** Runs everything for this long, and for two rounds at least, then closes every client. */
  void run(Duration time) throws InterruptedException {
    Load good = new Load();
    Load bad = new Load();
    try (Abuser abuser = new Abuser(postern, transfers.one);
        good;
        bad) {
      abuser.drive(bad);
      mix.forEach(workload -> workload.drive(postern, good));
      good.repeat("reloads", 1500, () -> postern.swapPolicy(nextPolicy()));
      Thread.sleep(time.toMillis());
      good.awaitRounds(2);
    }
    postern.closeClients();
    failures.addAll(good.failures());
    good.failures().stream().distinct().limit(20).forEach(System.out::println);
    System.out.printf(
        "soak: %d requests so far, %d failed; the abuser was cut off %d times%n",
        sent.get(), failures.size(), bad.failures().size());
  }

  /** Stops the proxy, and checks all but its memory. */
  void finish() throws IOException {
    List<JsonNode> leftOver = leftOverOnceExpired();
    Map<String, Integer> blocks = watch.blocks();
    postern.close();
    List<JsonNode> requests = postern.audit().events("request");
    Map<String, Long> records =
        requests.stream()
            .collect(
                Collectors.groupingBy(
                    record -> record.at("/client/address").asText(), Collectors.counting()));
    int loads = postern.audit().events("policy").size();
    String verdict = postern.verify(postern.audit().files()).path("verdict").asText();
    System.out.printf(
        "soak: no leaked buffer; records by client %s; %d policy loads; chain %s; %d blocking calls%n",
        records, loads, verdict, blocks.size());

    assertAll(
        () -> assertThat(failures).as("failed well-behaved requests").isEmpty(),
        () ->
            assertThat(records)
                .containsEntry("127.0.0.1", (long) sent.get())
                .containsKey(Abuser.ADDRESS),
        () -> mix.forEach(workload -> workload.checkRecords(requests)),
        () -> assertThat(leftOver).as("clients, grants and questions left").isEmpty(),
        () ->
            assertThat(exported.missingOf(postern.audit().lines()))
                .as("lines not exported")
                .isZero(),
        () -> assertThat(loads).as("policy loads").isGreaterThan(1),
        () -> assertThat(verdict).isEqualTo("sound"),
        () -> assertThat(blocks).as("calls that block an event loop").isEmpty());
  }

  /** Does not throw, so that the other checks still run. */
  private List<JsonNode> leftOverOnceExpired() {
    Supplier<List<JsonNode>> listed =
        () ->
            Stream.of("clients", "grants", "approvals")
                .flatMap(kind -> postern.control().list(kind).stream())
                .toList();
    try {
      return eventually().until(listed::get, List::isEmpty);
    } catch (ConditionTimeoutException e) {
      return listed.get();
    }
  }

  /** Each edition allows the same traffic. */
  private String nextPolicy() {
    return "credentials: {%s}\nallow:\n%s- {host: edition%d.test}\n"
        .formatted(
            joined(Workload::credentials),
            mix.stream().map(Workload::rules).collect(Collectors.joining()),
            edition.incrementAndGet());
  }

  private String joined(Function<Workload, List<String>> items) {
    return mix.stream().map(items).flatMap(List::stream).collect(Collectors.joining(", "));
  }
}

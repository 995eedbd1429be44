package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Exchange;
import dev.postern.kit.Frames;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.RawOrigin;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import dev.postern.kit.Wire;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One sandbox tries to fill a sidecar's heap with what the default limits let it send. */
class HeapTest {
  /** HPACK leaves tildes as they are. Its compression is slow under the leak detector. */
  static final String LARGE = "~".repeat(64_000);

  static final String NO_WINDOW = Frames.frame(Frames.SETTINGS, 0, 0, "\0\4" + Frames.int32(0));

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_2);
  static final RawOrigin stalling = lab.rawOrigin("stalling.test", HeapTest::stall);
  static final Origin old = lab.origin("old.test", HTTP_1);
  static final Site slow = api.named("slow.test");
  static final Postern postern =
      lab.postern(
              """
              allow:
                - {%s, paths: [/ok, /held/**]}
                - {%1$s, paths: [/repo/**], git: {push: [refs/heads/agent/**]}}
                - {%2$s}
                - {%3$s}
                - {%4$s}
              deny: [{host: api.test, paths: [/keys]}]
              """,
              api.rule(), slow.rule(), stalling.rule(), old.rule())
          // A full collection may otherwise leave 2 MiB of garbage, which would count as live.
          .env(
              "_JAVA_OPTIONS",
              "-Xmx48m -Xmn8m -XX:+ExitOnOutOfMemoryError -XX:MarkSweepDeadRatio=0")
          .start();
  static int nextAddress = 10;

  final String address = "127.0.0." + nextAddress++;
  final Sandbox greedy = postern.sandbox().from(address);

  @BeforeAll
  static void originIsSilent() {
    api.on("/held", (request, exchange) -> {});
    // The first request's classes and caches must not count as any test's growth.
    assertThat(postern.sandbox().get(api, "/ok").status()).isEqualTo(200);
  }

  @AfterEach
  void neighbourIsServedAndAllIsGivenBack() {
    assertThat(largeRequestOf(postern.sandbox())).isEqualTo(200);
    postern.closeClients();
    eventually().until(() -> largeRequestOf(greedy) == 200);
  }

  @Test
  void unfinishedHeads() {
    for (int i = 0; i < 600; i++) {
      greedy.wire().send("GET / HTTP/1.1\nx: " + LARGE + "\ny");
    }
    eventually()
        .until(() -> greedy.get(api, "/ok", "x: " + LARGE).outcome().equals("503 overloaded"));
    assertThat(greedy.get(api, "/ok").status()).as("its own small request").isEqualTo(200);
  }

  @Test
  void unfinishedHttp1Trailers() {
    String head = greedy.head("POST", "/held", api, "Transfer-Encoding: chunked");
    for (int i = 0; i < 55; i++) {
      lab.own(greedy.tlsWire(api)).send(head + "0\nx: " + LARGE + "\ny");
    }
    awaitRefusal();
  }

  @Test
  void largeHeadsThatWaitForTheOrigin() {
    flood(streams(120, id -> block(id, get("/held") + field("x", LARGE), true)));
    awaitRefusal();
  }

  @Test
  void largeTrailersThatWaitForTheOrigin() {
    String trailers = field("x", LARGE);
    flood(
        streams(
            120,
            id ->
                Frames.frame(Frames.HEADERS, Frames.END_HEADERS, id, get("/held"))
                    + block(id, trailers, true)));
    awaitRefusal();
  }

  @Test
  void unfinishedHeaderBlocks() {
    String unfinished = block(1, "a".repeat(96_000), false);
    for (int i = 0; i < 75; i++) {
      flood(unfinished);
    }
    awaitRefusal();
  }

  @Test
  void refusalsThatAreNeverRead() {
    for (int i = 0; i < 14; i++) {
      flood(NO_WINDOW + streams(256, id -> block(id, get("/no"), true)));
    }
    awaitRefusal();
  }

  @Test
  void lateAnswersThatAreNeverRead() {
    Queue<Exchange> waiting = new ConcurrentLinkedQueue<>();
    api.on("/held/late", (request, exchange) -> waiting.add(exchange));
    frames(api).send(NO_WINDOW + streams(100, id -> block(id, get("/held/late"), true)));
    eventually().until(() -> waiting.size() == 100);
    // Fills the client's share to within one head of 32 kB, which costs less than those answers.
    for (int i = 0; i < 120; i++) {
      greedy.wire().send("GET / HTTP/1.1\nx: " + "a".repeat(32_000) + "\ny");
    }
    eventually().until(() -> refusals().stream().anyMatch(record -> record.has("status")));

    waiting.forEach(exchange -> exchange.respond(200).write("late").end());

    eventually().until(() -> refusals().stream().anyMatch(record -> !record.has("status")));
  }

  @Test
  void largeResponseHeadsWhoseBodiesAreNeverRead() {
    api.on("/held/large", (request, exchange) -> exchange.respond(200, "x: " + LARGE).write("a"));
    flood(NO_WINDOW + streams(120, id -> block(id, get("/held/large"), true)));
    awaitRefusal();
  }

  @Test
  void largeResponseTrailersThatAreNeverRead() {
    api.on(
        "/held/last", (request, exchange) -> exchange.respond(200).write("a").end("x: " + LARGE));
    flood(NO_WINDOW + streams(120, id -> block(id, get("/held/last"), true)));
    awaitRefusal();
  }

  @Test
  void largeResponseTrailersThatWaitForTheSocketAlone() {
    int count = 250; // Enough to fill the kernel's buffers, and then the client's share.
    Queue<Exchange> begun = new ConcurrentLinkedQueue<>();
    api.on("/held/begun", (request, exchange) -> begun.add(exchange.respond(200)));
    Frames client = frames(api).send(streams(count, id -> block(id, get("/held/begun"), true)));
    for (int i = 0; i < count; i++) {
      client.next(Frames.HEADERS);
    }
    eventually().until(() -> begun.size() == count);

    begun.forEach(exchange -> exchange.end("x: " + LARGE));

    awaitRefusal();
  }

  @ParameterizedTest
  @ValueSource(strings = {"/unfinished-head", "/unfinished-line", "/many-trailers"})
  void http1ResponsesThatCannotBePassedOn(String path) {
    frames(stalling).send(NO_WINDOW + streams(80, id -> block(id, get(stalling, path), true)));
    awaitRefusal();
  }

  private static void stall(Wire wire) {
    String sent =
        switch (wire.head().target()) {
          case "/unfinished-head" -> "x: " + LARGE + "\ny";
          case "/unfinished-line" -> "x: " + LARGE;
          // The trailers have less text than the head.
          default ->
              "x: %s\nTransfer-Encoding: chunked\n\n1\na\n0\n%s\n"
                  .formatted("a".repeat(4200), "a:\n".repeat(950));
        };
    wire.send("HTTP/1.1 200 OK\n" + sent).untilClosed();
  }

  @Test
  void connectionThatBroughtALargeHeadIsNotKept() {
    old.on("/large", (request, exchange) -> exchange.respond(200, "x: " + LARGE).end());
    var tunnel = greedy.tunnel(old, HTTP_2);
    for (String path : List.of("/ok", "/large", "/ok")) {
      assertThat(tunnel.get(path).status()).isEqualTo(200);
    }
    assertThat(old.connections()).hasSize(2);
  }

  @Test
  void requestsGivenUpWhileTheyWait() {
    lab.dns().ignores(slow.host());
    String cancel = Frames.int32(8);
    String request = get(slow, "/") + field("x", LARGE);
    long before = postern.liveHeapBytes();
    Frames client = frames(slow);
    client.send(
        streams(
            100, id -> block(id, request, true) + Frames.frame(Frames.RST_STREAM, 0, id, cancel)));
    assertThat(client.survives("")).isTrue();
    assertThat(postern.liveHeapBytes() - before).isLessThan(2 << 20);
  }

  @Test
  void pathsOfManySegments() {
    String path = "/held/%252f%2f" + "/a".repeat(250);
    long before = postern.liveHeapBytes();
    int seen = api.requests().size();
    frames(api).send(streams(100, id -> block(id, get(path), true)));
    eventually().until(() -> api.requests().size() >= seen + 100);
    assertThat(postern.liveHeapBytes() - before).isLessThan(2 << 20);
  }

  @Test
  void unfinishedPushesToPathsOfManyReadings() {
    String path = "/repo" + "/a".repeat(380) + "/x;%5c%25253f/git-receive-pack";
    long before = postern.liveHeapBytes();
    for (int i = 0; i < 10; i++) {
      lab.own(greedy.tlsWire(api)).send(greedy.head("POST", path, api, "Content-Length: 100"));
    }
    eventually()
        .until(() -> postern.audit().events("start").stream().filter(this::isOwn).count() == 10);
    assertThat(postern.liveHeapBytes() - before).isLessThan(2 << 20);
  }

  @Test
  void onePathOfThousandsOfSegments() {
    String readManyWays = "/b;c%3bd%5ce%25255cf%3fg";
    assertThat(greedy.get(api, "/held" + "/a".repeat(8000) + readManyWays).outcome())
        .isEqualTo("414 bad_request");
    assertThat(greedy.get(api, "/no" + "/a".repeat(8000) + "%255c").status()).isEqualTo(403);
    assertThat(greedy.get(api, "/no/" + "%E6%97%A5".repeat(1500)).status()).isEqualTo(403);
  }

  private void flood(String frames) {
    Frames client = frames(api);
    try {
      client.send(frames);
    } catch (UncheckedIOException sentAway) {
      // The audit log says why.
    }
  }

  private void awaitRefusal() {
    eventually().until(() -> !refusals().isEmpty());
  }

  private List<JsonNode> refusals() {
    return postern.audit().events("request").stream().filter(this::isRefusal).toList();
  }

  /** The lab keeps it: the JDK closes a TLS socket that has become garbage. */
  private Frames frames(Site site) {
    return lab.own(greedy.frames(site));
  }

  private boolean isRefusal(JsonNode record) {
    return isOwn(record) && record.path("reason").asText().equals("overloaded");
  }

  private boolean isOwn(JsonNode record) {
    return record.at("/client/address").asText().equals(address);
  }

  private static int largeRequestOf(Sandbox sandbox) {
    return sandbox.get(api, "/ok", "x: " + LARGE).status();
  }

  private static String streams(int count, IntFunction<String> frames) {
    return IntStream.range(0, count)
        .mapToObj(i -> frames.apply(2 * i + 1))
        .collect(Collectors.joining());
  }

  private static String get(String path) {
    return get(api, path);
  }

  private static String get(Site site, String path) {
    return field(":method", "GET")
        + field(":scheme", "https")
        + field(":authority", site.authority())
        + field(":path", path);
  }

  /** A literal of HPACK, of any length. */
  private static String field(String name, String value) {
    StringBuilder length = new StringBuilder().append((char) Math.min(value.length(), 127));
    for (int rest = value.length() - 127; rest >= 0; rest = rest < 128 ? -1 : rest >> 7) {
      length.append((char) (rest < 128 ? rest : (rest & 127) | 128));
    }
    return "\0" + (char) name.length() + name + length + value;
  }

  /** HEADERS that end the stream, and as many CONTINUATION frames as the block needs. */
  private static String block(int stream, String block, boolean finished) {
    StringBuilder frames = new StringBuilder();
    for (int at = 0; at < block.length(); at += 16_384) {
      int end = Math.min(block.length(), at + 16_384);
      int flags = finished && end == block.length() ? Frames.END_HEADERS : 0;
      String piece = block.substring(at, end);
      frames.append(
          at == 0
              ? Frames.frame(Frames.HEADERS, flags | Frames.END_STREAM, stream, piece)
              : Frames.frame(Frames.CONTINUATION, flags, stream, piece));
    }
    return frames.toString();
  }
}

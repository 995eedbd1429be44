package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Exchange;
import dev.postern.kit.Frames;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.RawServer;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import dev.postern.kit.Steps;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Each test is one greedy sandbox, at an address of its own. */
class LimitsTest {
  // HTTP/2 frames from an origin. Netty's first request is on stream 3.
  static final String SETTINGS = "\0\0\0\4\0\0\0\0\0";
  static final String OK_ON_STREAM_3 = "\0\0\1\1\5\0\0\0\3\u0088";
  static final String REFUSE_STREAM_3 = "\0\0\4\3\0\0\0\0\3\0\0\0\7";
  static final String GO_AWAY = "\0\0\10\7\0\0\0\0\0\0\0\0\0\0\0\0\0";
  static final String LAST_IS_STREAM_3 = "\0\0\10\7\0\0\0\0\0\0\0\0\3\0\0\0\0";
  static final String PING = "\0\0\10\6\0\0\0\0\0";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_2);
  static final CompletableFuture<Void> dialled = new CompletableFuture<>();
  static final CompletableFuture<Void> hungUp = new CompletableFuture<>();
  static final RawServer mute =
      lab.own(
          new RawServer(
              wire -> {
                wire.read(1);
                dialled.complete(null);
                wire.untilClosed();
                hungUp.complete(null);
              }));
  static final CompletableFuture<String> heard = new CompletableFuture<>();
  static final Site dead =
      lab.rawOrigin("dead.test", wire -> heard.complete(wire.sendExactly(SETTINGS).untilClosed()))
          .offering("h2");
  static final AtomicInteger attempts = new AtomicInteger();
  static final List<String> ANSWERS =
      List.of(
          REFUSE_STREAM_3 + LAST_IS_STREAM_3,
          OK_ON_STREAM_3,
          GO_AWAY,
          OK_ON_STREAM_3,
          REFUSE_STREAM_3,
          REFUSE_STREAM_3);
  static final Site busy =
      lab.rawOrigin(
              "busy.test",
              wire -> {
                String answer = ANSWERS.get(attempts.getAndIncrement());
                awaitHeaders(wire.sendExactly(SETTINGS));
                // The last GOAWAY keeps each connection out of the next round.
                wire.sendExactly(answer.equals(OK_ON_STREAM_3) ? LAST_IS_STREAM_3 + answer : answer)
                    .untilClosed();
              })
          .offering("h2");
  static final Postern postern =
      lab.postern(
              "allow: [{%s}, {%s}, {%s}, {%s}]", api.rule(), mute.rule(), dead.rule(), busy.rule())
          .limit("maxRequestsPerClient", 150)
          .limit("maxRequests", 200)
          .limit("maxBufferedBytesPerClient", "1MiB")
          .limit("maxConnectionsPerClient", 20)
          .limit("maxRefusalsPerSecond", 20)
          .limit("maxDeniedCertificatesPerSecond", 1)
          .limit("probeTimeout", "1s")
          .limit("handshakeTimeout", "1h")
          .start();

  @AfterEach
  void everythingIsGivenBack() {
    eventually().until(() -> metric("open_requests") == 0 && metric("buffered_bytes") == 0);
  }

  @Test
  void requestsInFlightAreCappedForEachClientAndInAll() {
    api.on("/held", (request, exchange) -> {});
    try (Tunnel first = at(10).tunnel(api, HTTP_2);
        Tunnel second = at(11).tunnel(api, HTTP_2)) {
      open(first, "/held", 150);
      eventually().until(() -> metric("open_requests") == 150);
      Reply refusal = at(10).get(api, "/one-more");
      assertThat(refusal.outcome()).isEqualTo("503 overloaded");
      assertThat(refusal.body()).contains("150 requests open");
      assertThat(postern.audit().request(refusal).path("reason").asText()).isEqualTo("overloaded");
      neighbourIsServed();

      open(second, "/held", 50);
      eventually().until(() -> metric("open_requests") == 200);
      assertThat(at(11).get(api, "/one-more").body()).contains("as many requests open as it may");
    }
  }

  @Test
  void pathsThatAreCostlyToJudgeArePaced() {
    String costly = "/" + "~".repeat(780) + ";%25255c";
    try (Tunnel tunnel = at(40).tunnel(api, HTTP_2)) {
      open(tunnel, costly, 100);
      eventually().until(() -> recordsOf(40).size() == 100);
    }
    assertThat(recordsOf(40))
        .extracting(record -> record.path("status").asInt())
        .containsOnly(200, 429);
    assertThat(at(40).get(api, "/@scope%2fname").status()).isEqualTo(200);
    assertThat(at(41).get(api, costly).status()).isEqualTo(200);
  }

  @Test
  void headOfManyTinyFieldsIsRefusedBeforeItEnds() {
    try (Wire wire = at(23).tlsWire(api)) {
      for (int i = 0; i < 2; i++) {
        String head = at(23).head("GET", "/", api).strip() + "\n" + "a: 1\n".repeat(200) + "\n";
        assertThat(wire.send(head).reply().status()).isEqualTo(200);
      }
      wire.send("GET / HTTP/1.1\n" + "a:\n".repeat(300));
      assertThat(wire.reply().outcome()).isEqualTo("431 bad_request");
    }
  }

  @Test
  void http2HeadOfManyTinyFieldsIsReset() {
    List<String> fields = post("/");
    IntStream.range(0, 300).forEach(i -> fields.addAll(List.of("a", "1")));
    try (Frames client = at(24).frames(api)) {
      client.send(Frames.headers(1, Frames.END_STREAM, fields));
      assertThat(client.next(Frames.HEADERS, Frames.RST_STREAM).type())
          .isEqualTo(Frames.RST_STREAM);
    }
  }

  @Test
  void trailersThatCrossAResetLeaveTheConnectionOpen() {
    try (Frames client = at(26).frames(api)) {
      client.send(Frames.headers(1, 0, post("no-slash"))).next(Frames.RST_STREAM);
      assertThat(client.survives(Frames.headers(1, Frames.END_STREAM, List.of("a", "1")))).isTrue();
    }
  }

  @Test
  void requestThatDeclaresNoBodyButNeverEndsTakesAPlace() {
    List<String> fields = post("/unended");
    fields.addAll(List.of("content-length", "0"));
    try (Frames client = at(25).frames(api)) {
      IntStream.range(0, 3).forEach(i -> client.send(Frames.headers(2 * i + 1, 0, fields)));
      eventually().until(() -> metric("open_requests") == 3);
    }
    eventually().until(() -> recordsOf(25).size() == 3);
  }

  @Test
  void unreadDownloadsAreCutAtTheMemoryLimit() {
    byte[] large = new byte[3 << 20];
    api.on("/large", (request, exchange) -> exchange.respond(200).write(large).end());
    try (Tunnel tunnel = at(12).tunnel(api, HTTP_2)) {
      open(tunnel, "/large", 10);
      eventually()
          .until(
              () ->
                  recordsOf(12).stream()
                      .anyMatch(record -> record.path("reason").asText().equals("overloaded")));
      assertThat(at(2).get(api, "/large").body()).hasSize(large.length);
    }
  }

  @Test
  void connectionsOverTheLimitAreRefusedHoweverManyThereAre() {
    List<Wire> wires = new ArrayList<>();
    IntStream.range(0, 20).forEach(i -> wires.add(at(13).connected(api)));
    for (int i = 0; i < 80; i++) {
      Wire over = at(13).wire();
      wires.add(over);
      assertThat(over.reply().outcome()).isEqualTo("503 overloaded");
    }
    neighbourIsServed();
    wires.forEach(Wire::close);
  }

  @Test
  void certificatesForDeniedHostsRunOutAndAllowedHostsGoOn() {
    assertThat(at(14).get(api.named("denied.test"), "/").outcome())
        .isEqualTo("403 host_not_allowed");
    AtomicInteger names = new AtomicInteger();
    eventually()
        .until(
            () ->
                catchThrowable(
                        () ->
                            at(14)
                                .tunnel(api.named(names.incrementAndGet() + ".denied.test"), HTTP_1)
                                .close())
                    != null);
    assertThat(names.get()).isGreaterThanOrEqualTo(10);
    assertThat(at(14).get(api, "/").status()).isEqualTo(200);
    assertThat(at(2).get(api.named("other.test"), "/").outcome()).isEqualTo("403 host_not_allowed");
  }

  @Test
  void floodOfRefusalsIsSlowedAndRecordedWhole() {
    try (Tunnel flood = at(15).tunnel(api.named("flood.test"), HTTP_2);
        Tunnel neighbour = at(2).tunnel(api, HTTP_2)) {
      open(flood, "/flood", 150).forEach(Exchange::reply);
      Exchange slowed = flood.send("GET", "/slowed");
      for (int i = 0; i < 3; i++) {
        assertThat(neighbour.get("/overtakes").status()).isEqualTo(200);
      }
      assertThat(slowed.reply().status()).isEqualTo(403);
    }
    long slowed = postern.audit().request("/slowed").path("seq").asLong();
    assertThat(recordsOf(15)).hasSize(151);
    eventually()
        .until(
            () ->
                recordsOf(2).stream()
                        .filter(
                            record ->
                                record.path("path").asText().equals("/overtakes")
                                    && record.path("seq").asLong() < slowed)
                        .count()
                    == 3);
  }

  @Test
  void requestsGivenUpWhileSlowedAreLetGo() {
    Site denied = api.named("slowed.test");
    List<String> fields =
        List.of(
            ":method", "GET", ":scheme", "https", ":authority", denied.authority(), ":path", "/");
    StringBuilder flood = new StringBuilder();
    for (int id = 1; id < 400; id += 2) {
      flood.append(Frames.headers(id, Frames.END_STREAM, fields));
      flood.append(Frames.frame(Frames.RST_STREAM, 0, id, Frames.int32(8)));
    }
    try (Frames client = at(27).frames(denied)) {
      client.send(flood.toString());
      eventually().until(() -> recordsOf(27).size() >= 200);
      assertThat(postern.jcmd("GC.class_histogram"))
          .doesNotContainPattern("\\d\\d +\\d+ +dev.postern.engine.exchange.Exchange\n");
    }
  }

  @Test
  void dialEndsWhenItsClientLeaves() {
    try (Tunnel tunnel = at(16).tunnel(mute, HTTP_2)) {
      tunnel.send("GET", "/");
      eventually().until(dialled::isDone);
    }
    eventually().until(hungUp::isDone);
  }

  @Test
  void deadHttp2OriginIsPingedAndClosed() {
    assertThat(at(17).get(dead, "/").outcome()).isEqualTo("502 upstream_protocol");
    assertThat(heard).succeedsWithin(Steps.PATIENCE).asString().contains(PING);
  }

  @Test
  void onlyASafeRequestThatWasTurnedAwayIsSentAgain() {
    Reply retried = at(18).get(busy, "/refused");
    assertThat(retried.status())
        .as("%s after %s attempts", retried.body(), attempts)
        .isEqualTo(200);
    assertThat(at(20).get(busy, "/sent-away").status()).isEqualTo(200);
    assertThat(at(21).request("POST", busy, "/unsafe").status()).isEqualTo(502);
    assertThat(at(22).get(busy, "/unsafe?_method=DELETE").status()).isEqualTo(502);
    assertThat(attempts).hasValue(6);
  }

  @Test
  void nothingThatAClientSendsBecomesALabel() {
    at(19).request("INVENTED", api.named("invented.test"), "/invented");
    at(19).request("INVENTED", api, "/invented");
    assertThat(postern.admin("GET", "/metrics").body().lines().filter(line -> line.contains("{")))
        // These two labels are the operator's words.
        .filteredOn(line -> !line.contains("{file=\"policy.yaml\",policy=\"test\"}"))
        .isNotEmpty()
        .allMatch(
            line ->
                line.matches(
                    "\\w+\\{(((decision|reason|direction|result|action)=\"[a-z_]*|le=\"([0-9.]+|\\+Inf))\",?)+} .*"))
        .noneMatch(line -> line.contains("invented"));
  }

  private static void awaitHeaders(Wire wire) {
    wire.read(24);
    String frame;
    do {
      frame = wire.read(9);
      wire.read(frame.charAt(1) << 8 | frame.charAt(2));
    } while (frame.charAt(3) != 1);
  }

  private static List<String> post(String path) {
    return new ArrayList<>(
        List.of(
            ":method", "POST", ":scheme", "https", ":authority", api.authority(), ":path", path));
  }

  private static Sandbox at(int address) {
    return postern.sandbox().from("127.0.0." + address);
  }

  private static void neighbourIsServed() {
    assertThat(at(2).get(api, "/").status()).isEqualTo(200);
  }

  private static List<Exchange> open(Tunnel tunnel, String path, int streams) {
    return IntStream.range(0, streams).mapToObj(i -> tunnel.send("GET", path)).toList();
  }

  private static List<JsonNode> recordsOf(int address) {
    return postern.audit().events("request").stream()
        .filter(record -> record.at("/client/address").asText().equals("127.0.0." + address))
        .toList();
  }

  private static double metric(String name) {
    return postern
        .admin("GET", "/metrics")
        .body()
        .lines()
        .filter(line -> line.startsWith("postern_" + name + " "))
        .mapToDouble(line -> Double.parseDouble(line.split(" ", 2)[1]))
        .findFirst()
        .orElseThrow();
  }
}

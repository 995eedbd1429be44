package dev.postern.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.kit.Bytes;
import dev.postern.kit.ModelMocks;
import dev.postern.kit.Steps;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.StringJoiner;

/** What a rule's {@code llm} costs: each load runs under it, and under the same rule without it. */
final class ModelLoads {
  static final String PEER = "postern-llm";
  static final String PLAIN = "plain";
  static final String INSPECTED = "llm";
  static final String ANSWER =
      "{\"content\":[{\"type\":\"text\",\"text\":\"ok\"}],\"usage\":{\"input_tokens\":1,\"output_tokens\":1}}";

  private static final int SMALL = 200_000;
  private static final String CALL = "CPU per call of 200 KB, µs";
  private static final String LARGE_CALL = "CPU per call of 2 MB, µs";
  private static final String EVENT = "An event's way through the proxy, µs";
  private static final String HELD = "Held for a call of 200 KB, KiB";
  private static final String LARGE_HELD = "Held for a call of 2 MB, KiB";

  private final Rig rig;
  private final Loads loads;
  private final Results results = new Results();

  ModelLoads(Rig rig, Loads loads) {
    this.rig = rig;
    this.loads = loads;
  }

  /** The rules of {@link #PEER}. The first two have a credential, and the others are plain HTTP. */
  static String rules(Rig rig) {
    String llm = "llm: {api: anthropic, models: ['m*'], tokens: 999999999999/day}";
    return """
          - {host: '%1$s:%2$d', private: 127.0.0.1/32, paths: /v1/plain, credential: token}
          - {host: '%1$s:%2$d', private: 127.0.0.1/32, paths: /v1/llm, credential: token, %3$s}
          - {host: '%4$s:%5$d', private: 127.0.0.1/32, paths: /plain}
          - {host: '%4$s:%5$d', private: 127.0.0.1/32, paths: /llm, %3$s}
        """
        .formatted(Rig.HOST, rig.originPort, llm, Rig.OPEN_HOST, rig.eventPort);
  }

  void measure(Peer peer, int warmings, int rounds) throws IOException {
    byte[] small = conversation(SMALL);
    byte[] large = conversation(10 * SMALL);
    List<String> rules = new ArrayList<>(List.of(PLAIN, INSPECTED));
    try (ServerSocket origin =
        new ServerSocket(rig.eventPort, 8, InetAddress.getLoopbackAddress())) {
      for (int round = -warmings; round < rounds; round++) {
        Results into = round < 0 ? new Results() : results;
        for (String rule : rules) {
          Rig.Body answer = Rig.body("v1/" + rule, ANSWER.getBytes(UTF_8));
          into.add(CALL, rule, loads.cpuPerUpload(peer, small, answer, 1));
          into.add(LARGE_CALL, rule, loads.cpuPerUpload(peer, large, answer, 1));
          into.add(EVENT, rule, eventMicros(peer, origin, rule));
        }
        Collections.rotate(rules, 1);
      }
    }
    results.add(HELD, INSPECTED, heldKibibytes(peer, small));
    results.add(LARGE_HELD, INSPECTED, heldKibibytes(peer, large));
    results.printTable();
  }

  void printTargets() {
    results.printRatio(CALL, INSPECTED, CALL, PLAIN, 1.5);
    results.printRatio(LARGE_CALL, INSPECTED, CALL, INSPECTED, 11);
    results.printRatio(LARGE_HELD, INSPECTED, HELD, INSPECTED, 11);
  }

  /** The origin writes each event only once the client has the last, so none can be held back. */
  private double eventMicros(Peer peer, ServerSocket origin, String rule) throws IOException {
    byte[] event =
        "event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"index\":0,\"delta\":{\"type\":\"text_delta\",\"text\":\"a few words\"}}\n\n"
            .getBytes(UTF_8);
    byte[] call = conversation(0);
    try (Socket client = post(peer, rule, call, call.length);
        Socket server = origin.accept()) {
      server.setTcpNoDelay(true);
      skipHead(server.getInputStream());
      server.getInputStream().readNBytes(call.length);
      server
          .getOutputStream()
          .write(
              "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
                  .getBytes(UTF_8));
      skipHead(client.getInputStream());
      long[] nanos = new long[2000];
      for (int i = 0; i < nanos.length; i++) {
        long start = System.nanoTime();
        server.getOutputStream().write(event);
        byte[] arrived = client.getInputStream().readNBytes(event.length);
        nanos[i] = System.nanoTime() - start;
        if (!Arrays.equals(arrived, event)) {
          throw new IOException("wrong event");
        }
      }
      Arrays.sort(nanos);
      return nanos[nanos.length / 2] / 1e3;
    }
  }

  /** What the proxy charges for a call that lacks only its last byte. */
  private double heldKibibytes(Peer peer, byte[] call) throws IOException {
    Steps.eventually().until(() -> bufferedBytes() == 0);
    try (Socket unused = post(peer, INSPECTED, call, call.length - 1)) {
      return Steps.eventually().until(this::bufferedBytes, bytes -> bytes >= call.length - 1)
          / 1024;
    }
  }

  private double bufferedBytes() throws IOException {
    try (InputStream in =
        URI.create("http://127.0.0.1:" + rig.adminPort + "/metrics")
            .toURL()
            .openConnection(Proxy.NO_PROXY)
            .getInputStream()) {
      return Double.parseDouble(
          new String(in.readAllBytes(), UTF_8)
              .replaceFirst("(?s).*\npostern_buffered_bytes (\\S+).*", "$1"));
    }
  }

  private Socket post(Peer peer, String rule, byte[] body, int sent) throws IOException {
    Socket client = new Socket(InetAddress.getLoopbackAddress(), peer.port());
    client.setSoTimeout(30_000);
    String head =
        "POST http://%1$s:%2$d/%3$s HTTP/1.1\r\nHost: %1$s:%2$d\r\nContent-Type: application/json\r\nContent-Length: %4$d\r\n\r\n";
    client
        .getOutputStream()
        .write(head.formatted(Rig.OPEN_HOST, rig.eventPort, rule, body.length).getBytes(UTF_8));
    client.getOutputStream().write(body, 0, sent);
    return client;
  }

  private static void skipHead(InputStream in) throws IOException {
    for (int last = 0, next; last != 0x0d0a0d0a; last = last << 8 | next) {
      next = in.read();
      if (next < 0) {
        throw new EOFException();
      }
    }
  }

  /** As a coding agent's: turns of a tool's call and its result, which is 2 KB of source code. */
  private static byte[] conversation(int bytes) throws IOException {
    String source = Files.readString(Path.of("tests/src/test/java/dev/postern/bench/Loads.java"));
    Random random = new Random(3);
    StringJoiner turns =
        new StringJoiner(",", "{\"model\":\"m\",\"stream\":true,\"messages\":[", "]}");
    while (turns.length() < bytes) {
      int from = random.nextInt(source.length() - 2000);
      turns.add(
          Bytes.json(
                  "{'role':'assistant','content':[{'type':'text','text':'I will read it — now.'},"
                      + "{'type':'tool_use','id':'t%1$d','name':'Read','input':{'path':'/src/%1$d'}}]},"
                      + "{'role':'user','content':[{'type':'tool_result','tool_use_id':'t%1$d','content':%2$s}]}")
              .formatted(from, ModelMocks.quoted(source.substring(from, from + 2000))));
    }
    return turns.toString().getBytes(UTF_8);
  }
}

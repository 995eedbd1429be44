package dev.postern.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Each kind of load, and the one figure that it gives. A wrong response ends the benchmark. */
final class Loads {
  private static final int CONNECTIONS = 32;
  private static final int NEW_HOSTS_A_ROUND = 15;

  /** What a stretch of load cost, and how long its slow steps took. */
  private record Run(double cpuMicros, int steps, long p99Nanos) {
    double cpuEach() {
      return cpuMicros / steps;
    }
  }

  private final Rig rig;
  private final Caller http1;
  private final Caller http2;
  private final Map<Peer, Integer> hostsUsed = new HashMap<>();

  Loads(Rig rig) throws IOException {
    this.rig = rig;
    http1 = new Caller(rig, false);
    http2 = new Caller(rig, true);
  }

  double cpuPerRequest(Peer peer, double seconds) {
    return overOpenLines(http1, peer, CONNECTIONS, CONNECTIONS, rig.small, seconds).cpuEach();
  }

  double cpuPerGrantedRequest(Peer peer, double seconds) {
    return overOpenLines(
            http1, peer, CONNECTIONS, CONNECTIONS, rig.small.withoutCredential(), seconds)
        .cpuEach();
  }

  double cpuPerHttp2Request(Peer peer, double seconds) {
    return overOpenLines(http2, peer, 4, CONNECTIONS, rig.small, seconds).cpuEach();
  }

  double cpuPerUpload(Peer peer, byte[] json, Rig.Body answer, double seconds) {
    List<Caller.Line> lines =
        Stream.generate(() -> await(http1.open(peer, Rig.HOST, 1))).limit(4).toList();
    Run run = run(peer, lines.size(), seconds, worker -> lines.get(worker).post(json, answer));
    lines.forEach(Caller.Line::close);
    return run.cpuEach();
  }

  double cpuPerTunnel(Peer peer, double seconds) {
    return run(peer, 8, seconds, worker -> once(peer, Rig.HOST)).cpuEach();
  }

  double cpuMillisPerMegabyte(Peer peer, Rig.Body body, double seconds) {
    return overOpenLines(http1, peer, 1, 1, body, seconds).cpuEach() * 1e3 / body.length();
  }

  double p99Micros(Peer peer, double seconds) {
    return overOpenLines(http1, peer, 1, 1, rig.small, seconds).p99Nanos() / 1e3;
  }

  /** From the TCP connection to the end of the response, for a name that the proxy has not seen. */
  double newHostMillis(Peer peer) {
    double[] millis = new double[NEW_HOSTS_A_ROUND];
    for (int i = 0; i < millis.length; i++) {
      String host = Rig.NEW_HOSTS.get(hostsUsed.merge(peer, 1, Integer::sum));
      long start = System.nanoTime();
      await(once(peer, host));
      millis[i] = (System.nanoTime() - start) / 1e6;
    }
    Arrays.sort(millis);
    return millis[millis.length / 2];
  }

  void checkScrubbing(Peer peer) {
    Caller.Line line = await(http1.open(peer, Rig.HOST, 1));
    await(line.get(Rig.maskedEcho()));
    line.close();
  }

  void oneRequest(Peer peer) {
    await(once(peer, Rig.HOST));
  }

  /** Over two connections, as a tool or two would send them. */
  void requests(Peer peer, int count) {
    // Each connection sends its first without asking.
    AtomicInteger left = new AtomicInteger(count - 2);
    List<Caller.Line> lines =
        List.of(await(http1.open(peer, Rig.HOST, 1)), await(http1.open(peer, Rig.HOST, 1)));
    lines.stream().map(line -> useUp(line, left)).toList().forEach(Loads::await);
    lines.forEach(Caller.Line::close);
  }

  private CompletableFuture<Void> useUp(Caller.Line line, AtomicInteger left) {
    CompletableFuture<Void> finished = new CompletableFuture<>();
    repeat(() -> line.get(rig.small), () -> left.getAndDecrement() > 0, nanos -> {}, finished);
    return finished;
  }

  /** Opens more, each of which has carried a request, spread over the clients. */
  void openUpTo(int count, Peer peer, List<Caller.Line> lines) {
    while (lines.size() < count) {
      Caller.Line line = await(http1.open(peer, Rig.HOST, 1 + lines.size() % Peers.CLIENTS));
      await(line.get(rig.small));
      lines.add(line);
    }
  }

  static <T> T await(CompletableFuture<T> future) {
    return future.orTimeout(30, TimeUnit.SECONDS).join();
  }

  private CompletableFuture<Void> once(Peer peer, String host) {
    return http1.open(peer, host, 1).thenCompose(line -> line.get(rig.small).thenRun(line::close));
  }

  private Run overOpenLines(
      Caller caller, Peer peer, int count, int workers, Rig.Body body, double seconds) {
    boolean open = peer.isPostern() && body.path().startsWith("/open");
    String host = open ? Rig.OPEN_HOST : Rig.HOST;
    Rig.Body first = open ? rig.small.withoutCredential() : rig.small;
    List<Caller.Line> lines = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      lines.add(await(caller.open(peer, host, 1)));
    }
    // So that the proxy's own connections to the origin are open too.
    run(peer, workers, 0, worker -> lines.get(worker % count).get(first));
    Run run = run(peer, workers, seconds, worker -> lines.get(worker % count).get(body));
    lines.forEach(Caller.Line::close);
    return run;
  }

  private static Run run(
      Peer peer, int workers, double seconds, IntFunction<CompletableFuture<Void>> step) {
    LongStream.Builder nanos = LongStream.builder();
    double cpuBefore = peer.cpuMicros();
    long end = System.nanoTime() + (long) (seconds * 1e9);
    List<CompletableFuture<Void>> all = new ArrayList<>();
    for (int worker = 0; worker < workers; worker++) {
      all.add(new CompletableFuture<>());
      int own = worker;
      repeat(
          () -> step.apply(own),
          () -> System.nanoTime() - end < 0,
          took -> {
            synchronized (nanos) {
              nanos.add(took);
            }
          },
          all.get(worker));
    }
    all.forEach(Loads::await);
    double cpu = peer.cpuMicros() - cpuBefore;
    long[] sorted = nanos.build().sorted().toArray();
    return new Run(cpu, sorted.length, sorted[sorted.length * 99 / 100]);
  }

  private static void repeat(
      Supplier<CompletableFuture<Void>> step,
      BooleanSupplier again,
      LongConsumer nanos,
      CompletableFuture<Void> finished) {
    long start = System.nanoTime();
    var unused =
        step.get()
            .whenComplete(
                (nothing, failure) -> {
                  nanos.accept(System.nanoTime() - start);
                  if (failure != null) {
                    finished.completeExceptionally(failure);
                  } else if (again.getAsBoolean()) {
                    repeat(step, again, nanos, finished);
                  } else {
                    finished.complete(null);
                  }
                });
  }
}

package dev.postern.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.management.UnixOperatingSystemMXBean;
import dev.postern.kit.JwtIssuer;
import dev.postern.testkit.ReservedPorts;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Many subjects of signed tokens behind one address: their memory, and their isolation. */
final class Identities {
  static final String PEER = "postern-identities";

  private static final int AT_A_TIME = 16;
  private static final int ABUSERS_TUNNELS = 1000;
  private static final Duration MODEST_LOAD = Duration.ofSeconds(10);

  /** An idle client's quota is kept the longest, for up to two minutes. */
  private static final Duration SWEEPS = Duration.ofSeconds(125);

  private static final Pattern HISTOGRAM_ROW =
      Pattern.compile("(?m)^ *\\d+: +\\d+ +(\\d+) +(\\S+)");

  private final Rig rig;
  private final Results results;
  private final JwtIssuer issuer = new JwtIssuer();
  private final Caller caller;
  private final Peer proxy;

  private Identities(Rig rig, Results results) throws Exception {
    this.rig = rig;
    this.results = results;
    caller = new Caller(rig, false);
    proxy = start();
  }

  static void measure(Rig rig, int count, Results results) throws Exception {
    Identities identities = new Identities(rig, results);
    try {
      identities.measure(count);
    } finally {
      identities.proxy.close();
    }
  }

  private void measure(int count) throws Exception {
    String modest = issuer.token("modest");
    for (int i = 0; i < 200; i++) {
      Loads.await(call(modest)).close();
    }
    Map<String, Long> before = liveHeap("before");

    // One expiry for all, late enough that every token is still valid at the peak.
    Instant expiry = Instant.now().plusSeconds(20).plusMillis(8L * count);
    List<String> tokens =
        IntStream.range(0, count)
            .mapToObj(i -> issuer.token("sandbox-" + i, "exp", expiry.getEpochSecond()))
            .toList();
    Deque<Caller.Line> open = new ArrayDeque<>();
    add("Identities", count);
    add("Identities that failed", callAll(tokens, open));
    add("Tunnels open at once", open.size());
    liveHeap("at the peak");
    add("Resident with every identity, MiB", proxy.mebibytes("VmRSS"));
    if (Instant.now().isAfter(expiry)) {
      throw new IllegalStateException("the tokens expired before the peak: is the machine busy?");
    }
    open.forEach(Caller.Line::close);

    Thread.sleep(SWEEPS.toMillis());
    sleepUntil(expiry.plusSeconds(10));
    printGrowth(before, liveHeap("after"));

    // Last, since the proxy remembers the abuser's denials.
    modestLoad("alone", modest);
    besideAnAbuser(modest);
    add(Footprint.PEAK, proxy.mebibytes("VmHWM"));
  }

  /** Keeps as many of the tunnels open as the proxy has descriptors for. Gives the failures. */
  private int callAll(List<String> tokens, Deque<Caller.Line> open) {
    var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    long most = Math.min(16_000, system.getMaxFileDescriptorCount() * 2 / 5);
    int failures = 0;
    for (int from = 0; from < tokens.size(); from += AT_A_TIME) {
      List<String> batch = tokens.subList(from, Math.min(from + AT_A_TIME, tokens.size()));
      for (CompletableFuture<Caller.Line> call : batch.stream().map(this::call).toList()) {
        try {
          open.add(Loads.await(call));
        } catch (CompletionException failure) {
          report(failure, ++failures);
        }
      }
      while (open.size() > most) {
        open.remove().close();
      }
    }
    return failures;
  }

  private void besideAnAbuser(String modest) throws InterruptedException {
    String token = issuer.token("abuser");
    List<Caller.Line> held = new ArrayList<>();
    while (held.size() < ABUSERS_TUNNELS) {
      held.add(Loads.await(call(token)));
    }
    try (RefusalFlood flood = new RefusalFlood(proxy.port(), token)) {
      modestLoad("beside the abuser", modest);
      flood.outcomes().forEach((outcome, times) -> add("The abuser got " + outcome, times));
    }
    held.forEach(Caller.Line::close);
  }

  private void modestLoad(String when, String token) throws InterruptedException {
    List<Double> millis = new ArrayList<>();
    int failures = 0;
    for (Instant end = Instant.now().plus(MODEST_LOAD); Instant.now().isBefore(end); ) {
      long start = System.nanoTime();
      try {
        call(token).orTimeout(5, TimeUnit.SECONDS).join().close();
      } catch (CompletionException failure) {
        report(failure, ++failures);
      }
      millis.add((System.nanoTime() - start) / 1e6);
      Thread.sleep(20);
    }
    millis.sort(null);
    String figure = "Modest client " + when + ": ";
    add(figure + "requests", millis.size());
    add(figure + "failures", failures);
    add(figure + "median, ms", millis.get(millis.size() / 2));
    add(figure + "p99, ms", millis.get(millis.size() * 99 / 100));
  }

  /** A new tunnel that has carried one request. The origin refuses it without the credential. */
  private CompletableFuture<Caller.Line> call(String token) {
    return caller
        .open(new Peer(PEER, proxy.port(), proxy.process(), token), Rig.HOST, 1)
        .thenCompose(line -> line.get(rig.small).thenApply(done -> line));
  }

  /** The bytes of each class after a full collection. */
  private Map<String, Long> liveHeap(String when) throws Exception {
    // A closed TLS engine has a finalizer, so it outlives the first collection.
    jcmd("GC.run");
    jcmd("GC.run_finalization");
    String histogram = jcmd("GC.class_histogram");
    Map<String, Long> bytes = new HashMap<>();
    HISTOGRAM_ROW
        .matcher(histogram)
        .results()
        .forEach(row -> bytes.merge(row.group(2), Long.parseLong(row.group(1)), Long::sum));
    bytes.keySet().removeIf(type -> type.contains("jdk.internal.vm.Filler")); // Dead space.
    add("Live heap " + when + ", MiB", bytes.values().stream().mapToLong(n -> n).sum() / 1048576.0);
    return bytes;
  }

  private String jcmd(String command) throws Exception {
    Path jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd");
    int status = rig.start("jcmd", 1, jcmd, proxy.process().pid(), command).waitFor();
    String output = Files.readString(rig.folder.resolve("jcmd.log"), UTF_8);
    if (status != 0) {
      throw new IllegalStateException(output);
    }
    return output;
  }

  private static void printGrowth(Map<String, Long> before, Map<String, Long> after) {
    Map<String, Long> growth = new HashMap<>(after);
    before.forEach((type, bytes) -> growth.merge(type, -bytes, Long::sum));
    System.err.println("The classes that grew most from before to after, in bytes:");
    growth.entrySet().stream()
        .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
        .limit(15)
        .forEach(row -> System.err.printf("%,12d %s%n", row.getValue(), row.getKey()));
  }

  private static void report(CompletionException failure, int number) {
    if (number <= 3) {
      System.err.println("A request failed: " + failure.getCause());
    }
  }

  private static void sleepUntil(Instant time) throws InterruptedException {
    Thread.sleep(Math.max(0, Duration.between(Instant.now(), time).toMillis()));
  }

  private void add(String figure, double value) {
    results.add(figure, PEER, value);
  }

  private Peer start() throws Exception {
    int port = ReservedPorts.next();
    rig.write("www/jwks", issuer.jwks());
    rig.write("token", Rig.TOKEN);
    rig.write(
        PEER + "-policy.yaml",
        """
        version: 1
        name: bench
        credentials: {token: {file: token, inject: bearer}}
        allow: [{host: '%s:%d', private: 127.0.0.1/32, methods: GET, credential: token}]
        """
            .formatted(Rig.HOST, rig.originPort));
    Path config =
        rig.write(
            PEER + ".yaml",
            """
            version: 1
            listen: 127.0.0.1:%1$d
            admin: 127.0.0.1:0
            policy: %2$s-policy.yaml
            stateDir: %2$s-state
            ca: {cert: ca.crt, key: ca.key}
            audit: {file: %2$s.jsonl, keep: 2}
            upstream: {caFiles: [ca.crt], hosts: {%3$s: 127.0.0.1}}
            clients:
              - name: hosted
                policy: bench
                jwt: {issuer: '%5$s', jwksUrl: 'https://%3$s:%4$d/open/jwks', private: [127.0.0.1/32],
                      audience: postern, claims: {team_id: t1}}
            """
                .formatted(port, PEER, Rig.HOST, rig.originPort, JwtIssuer.NAME));
    String options =
        "POSTERN_JAVA_OPTS=%s %s"
            .formatted(chartOptions(), System.getenv().getOrDefault("POSTERN_JAVA_OPTS", ""));
    Process process =
        rig.start(PEER, 0, "env", options, System.getenv("SIDECAR"), "run", "--config", config);
    rig.awaitPort(port, process);
    return new Peer(PEER, port, process, "");
  }

  /** What the chart gives its proxy, whose container has 512 MiB. */
  private static String chartOptions() throws IOException {
    return Pattern.compile("(?m)^javaOptions: (.*)")
        .matcher(Files.readString(Path.of("deploy/helm/postern/values.yaml")))
        .results()
        .findFirst()
        .orElseThrow()
        .group(1);
  }
}

package dev.postern.bench;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;

/** Warms every proxy, measures them in turn for several rounds, and prints Markdown tables. */
final class Bench {
  private static final String REQUEST = "CPU per request, µs";
  private static final String GRANTED = "CPU per granted request, µs";
  private static final String TUNNEL = "CPU per new tunnel, µs";
  private static final String OPEN = "CPU per MB, ms";
  private static final String MASKED = "CPU per MB masked, ms";
  private static final String JSON = "CPU per MB of dense JSON masked, ms";
  private static final String P99 = "p99 at one connection, µs";

  private record Figure(
      String key,
      String title,
      Predicate<Peer> applies,
      int warmings,
      ToDoubleFunction<Peer> measure) {}

  private Bench() {}

  public static void main(String[] args) throws Exception {
    Map<String, String> options = new HashMap<>();
    options.put("rounds", "7");
    options.put("warm", "40");
    options.put("identities", "10000");
    options.put(
        "peers", "postern,postern-baseline,postern-10k,haproxy,littleproxy,squid,mitmproxy");
    options.put("figures", "cold,request,tunnel,download,p99,h2,host,sidecar,tunnels");
    for (String argument : args) {
      String[] pair = argument.split("=", 2);
      if (pair.length != 2 || options.replace(pair[0], pair[1]) == null) {
        System.err.println(
            "usage: tests/bench/run [KEY=VALUE...], where the defaults are " + options);
        System.exit(2);
      }
    }
    int rounds = Integer.parseInt(options.get("rounds"));
    List<String> wanted = List.of(options.get("figures").split(",", -1));
    Results cold = new Results();
    Results speed = new Results();
    Results size = new Results();
    Rig rig = new Rig();
    Loads loads = new Loads(rig);
    ModelLoads models = new ModelLoads(rig, loads);
    try {
      Peers peers = new Peers(rig);
      if (wanted.contains("cold")) {
        new ColdStarts(rig, peers, loads).measure(rounds, cold);
        cold.printTable();
      }
      List<Figure> figures =
          figures(rig, loads).stream().filter(figure -> wanted.contains(figure.key())).toList();
      if (!figures.isEmpty()) {
        compare(
            peers,
            loads,
            options.get("peers").split(",", -1),
            figures,
            Integer.parseInt(options.get("warm")),
            rounds,
            speed);
        speed.printTable();
      }
      if (wanted.contains("model")) {
        try (Peer peer = peers.start(ModelLoads.PEER)) {
          models.measure(peer, 5, rounds);
        }
      }
      if (wanted.contains("report")) {
        ReportFilters.measure(rounds, size);
      }
      Footprint footprint = new Footprint(rig, peers, loads);

      if (wanted.contains("sidecar")) {
        footprint.sidecar(size);
      }
      if (wanted.contains("tunnels")) {
        footprint.openTunnels(size);
      }
      if (wanted.contains("identities")) {
        Identities.measure(rig, Integer.parseInt(options.get("identities")), size);
      }
    } catch (RuntimeException failure) {
      rig.keepFolder();
      throw failure;
    } finally {
      rig.close();
    }
    size.printTable();
    printTargets(cold, speed, size);
    models.printTargets();
  }

  private static List<Figure> figures(Rig rig, Loads loads) {
    Predicate<Peer> main = peer -> !peer.name().equals("postern-10k");
    Predicate<Peer> ours = main.and(Peer::isPostern);
    Predicate<Peer> http2 = ours.or(Peer::isReverse);
    Predicate<Peer> mints = ours.or(peer -> peer.name().matches("squid|mitmproxy"));
    Rig.Body open = rig.archive.withoutCredential();
    return List.of(
        new Figure("request", REQUEST, peer -> true, 40, peer -> loads.cpuPerRequest(peer, 1.5)),
        new Figure(
            "request",
            GRANTED,
            peer -> !peer.password().isEmpty(),
            30,
            peer -> loads.cpuPerGrantedRequest(peer, 1.5)),
        new Figure("tunnel", TUNNEL, main, 30, peer -> loads.cpuPerTunnel(peer, 1)),
        new Figure("download", OPEN, main, 2, peer -> loads.cpuMillisPerMegabyte(peer, open, 0.7)),
        new Figure(
            "download",
            MASKED,
            ours,
            2,
            peer -> loads.cpuMillisPerMegabyte(peer, rig.archive, 0.7)),
        new Figure(
            "download", JSON, ours, 2, peer -> loads.cpuMillisPerMegabyte(peer, rig.json, 0.7)),
        new Figure("p99", P99, main, 3, peer -> loads.p99Micros(peer, 1)),
        new Figure(
            "h2",
            "CPU per HTTP/2 request, µs",
            http2,
            10,
            peer -> loads.cpuPerHttp2Request(peer, 1)),
        new Figure("host", "First request to a new host, ms", mints, 1, loads::newHostMillis));
  }

  private static void compare(
      Peers peers,
      Loads loads,
      String[] names,
      List<Figure> figures,
      int passes,
      int rounds,
      Results results)
      throws Exception {
    List<Peer> running = new ArrayList<>();
    for (String name : names) {
      System.err.println("warming " + name);
      running.add(warmed(peers.start(name), figures, passes));
    }
    for (int round = 1; round <= rounds; round++) {
      System.err.println("round " + round + " of " + rounds);
      for (Figure figure : figures) {
        running.stream()
            .filter(figure.applies())
            .forEach(
                peer ->
                    results.add(figure.title(), peer.name(), figure.measure().applyAsDouble(peer)));
      }
      Collections.rotate(running, 1);
    }
    running.stream()
        .filter(peer -> peer.isPostern() && !peer.signs())
        .forEach(loads::checkScrubbing);
    running.forEach(Peer::close);
  }

  /** Every kind of load comes in the first passes: a new one makes a JIT compiler start again. */
  private static Peer warmed(Peer peer, List<Figure> figures, int passes) {
    for (int pass = 1; pass <= (peer.needsWarming() ? passes : 1); pass++) {
      for (Figure figure : figures) {
        boolean due = pass <= figure.warmings();
        if (due && figure.applies().test(peer)) {
          var unused = figure.measure().applyAsDouble(peer);
        }
      }
    }
    return peer;
  }

  private static void printTargets(Results cold, Results speed, Results size) {
    System.out.println("\n| Target | Median (least to most) | At most | |\n|---|---|---|---|");
    ColdStarts.printTargets(cold);
    speed.printRatio(REQUEST, "postern", REQUEST, "haproxy", 1.0);
    speed.printRatio(REQUEST, "postern", REQUEST, "littleproxy", 0.75);
    speed.printRatio(REQUEST, "postern", REQUEST, "squid", 0.4);
    speed.printRatio(TUNNEL, "postern", TUNNEL, "squid", 0.3);
    speed.printRatio(OPEN, "postern", OPEN, "haproxy", 1.0);
    speed.printRatio(MASKED, "postern", OPEN, "haproxy", 1.0);
    speed.printRatio(JSON, "postern", OPEN, "haproxy", 1.3);
    speed.printRatio(P99, "postern", P99, "haproxy", 1.3);
    speed.printRatio(REQUEST, "postern-10k", REQUEST, "postern", 1.1);
    speed.printRatio(REQUEST, LiveState.LARGE_PEER, REQUEST, LiveState.PEER, 1.1);
    speed.printRatio(GRANTED, LiveState.LARGE_PEER, GRANTED, LiveState.PEER, 1.1);
    speed.printRatio(REQUEST, "postern-minted", REQUEST, "postern", 1.05);
    speed.printRatio(REQUEST, "postern-signed", REQUEST, "postern", 1.5);
    speed.printRatio(REQUEST, "postern", REQUEST, "postern-baseline", 1.1);
    speed.printRatio(MASKED, "postern", MASKED, "postern-baseline", 1.3);
    speed.printRatio(JSON, "postern", JSON, "postern-baseline", 1.3);
    size.printBound(Footprint.PEAK, "postern-sidecar", 96);
    size.printBound(Footprint.PEAK, "postern-node", 512);
    size.printBound(Footprint.PEAK, Identities.PEER, 512);
  }
}

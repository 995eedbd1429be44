package dev.postern.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** What a user meets first: a start, the requests that follow it, and a short {@code exec}. */
record ColdStarts(Rig rig, Peers peers, Loads loads) {
  private static final int REQUESTS = 5000;
  private static final String READY = "CPU from start to ready, ms";
  private static final String FIRST = "CPU for the first 5,000 requests, ms";
  private static final String BOTH = "CPU from start to the 5,000th response, ms";
  private static final String RESPONSE = "Start to first response, ms on the clock";
  private static final String EXEC = "exec -- true, ms on the clock";

  /** Loopback is the only network, and the environment is empty. It prints microseconds last. */
  private static final String TIMED =
      """
      ip link set lo up
      start=${EPOCHREALTIME//[.,]}
      env -i "HOME=$0/home" "PATH=$PATH" "JAVA_HOME=${JAVA_HOME:-}" "$@"
      echo $((${EPOCHREALTIME//[.,]} - start))
      """;

  /** The first round is not counted: it makes each state folder, and warms the load's own JVM. */
  void measure(int rounds, Results results) throws Exception {
    List<String> names =
        new ArrayList<>(List.of("postern", "postern-sidecar", "postern-baseline", "haproxy"));
    for (int round = 0; round <= rounds; round++) {
      System.err.println("cold round " + round + " of " + rounds);
      Results counted = round == 0 ? new Results() : results;
      for (String name : names) {
        start(name, counted);
      }
      Collections.rotate(names, 1);
      exec("postern", counted, System.getenv("POSTERN"), "exec", "--");
      exec("postern-baseline", counted, System.getenv("BASELINE"), "exec", "--");
      exec("sandbox-runtime", counted, System.getenv("SRT"), "--settings", sandboxSettings());
    }
  }

  static void printTargets(Results results) {
    results.printRatio(READY, "postern", READY, "postern-baseline", 0.35);
    results.printRatio(FIRST, "postern", FIRST, "postern-baseline", 0.5);
    results.printRatio(EXEC, "postern", EXEC, "postern-baseline", 0.4);
    results.printRatio(EXEC, "postern", EXEC, "sandbox-runtime", 1);
  }

  /** What the proxy does in the background once it is ready counts against its first requests. */
  private void start(String name, Results results) throws Exception {
    long start = System.nanoTime();
    try (Peer peer = peers.start(name)) {
      double ready = peer.cpuMicros() / 1e3;
      loads.oneRequest(peer);
      results.add(RESPONSE, name, (System.nanoTime() - start) / 1e6);
      loads.requests(peer, REQUESTS - 1);
      double all = peer.cpuMicros() / 1e3;
      results.add(READY, name, ready);
      results.add(FIRST, name, all - ready);
      results.add(BOTH, name, all);
    }
  }

  private void exec(String name, Results results, String... launcher) throws Exception {
    Path own = rig.folder.resolve("exec-" + name);
    Files.createDirectories(own.resolve("home"));
    List<String> command = new ArrayList<>(List.of("taskset", "-c", "0,1"));
    Collections.addAll(
        command, "unshare", "--map-root-user", "--net", "bash", "-ec", TIMED, own.toString());
    Collections.addAll(command, launcher);
    command.add("true");
    Process process =
        new ProcessBuilder(command)
            .directory(Files.createDirectories(own.resolve("project")).toFile())
            .redirectErrorStream(true)
            .start();
    List<String> lines = process.inputReader(UTF_8).lines().toList();
    if (process.waitFor() != 0) {
      throw new IllegalStateException(name + " failed: " + lines);
    }
    results.add(EXEC, name, Long.parseLong(lines.get(lines.size() - 1)) / 1e3);
  }

  private String sandboxSettings() throws IOException {
    return rig.write(
            "sandbox-runtime.json",
            """
            {"network": {"allowedDomains": ["origin.bench.test"], "deniedDomains": []},
             "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}
            """)
        .toString();
  }
}

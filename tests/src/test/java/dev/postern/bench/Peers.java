package dev.postern.bench;

import static java.util.stream.Collectors.joining;

import dev.postern.testkit.ReservedPorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;

/** Starts each proxy on core 0. Each adds a header, verifies the origin and logs every request. */
record Peers(Rig rig) {
  static final int CLIENTS = 250;

  Peer start(String name) throws Exception {
    int port = ReservedPorts.next();
    Process process = rig.start(name, 0, command(name, port));
    rig.awaitPort(port, process);
    return new Peer(
        name,
        port,
        process,
        name.startsWith(LiveState.PEER) ? new LiveState(rig, name).fill(port) : "");
  }

  private Object[] command(String name, int port) throws IOException {
    return switch (name) {
      case "postern",
          ModelLoads.PEER,
          "postern-node",
          LiveState.PEER,
          LiveState.LARGE_PEER,
          "postern-baseline",
          "postern-minted",
          "postern-signed" ->
          postern(name, port, 10, "");
      case "postern-10k" -> postern(name, port, 10_000, "");
      case "postern-sidecar" -> postern(name, port, 10, sidecarOptions());
      case "haproxy" -> new Object[] {"haproxy", "-db", "-f", rig.config("haproxy.cfg", port)};
      case "squid" -> new Object[] {"squid", "-N", "-f", rig.config("squid.conf", port)};
      case "littleproxy" -> littleProxy(port);
      case "mitmproxy" -> mitmproxy(port);
      default -> throw new IllegalArgumentException("no peer is called " + name);
    };
  }

  private Object[] postern(String name, int port, int rules, String javaOptions)
      throws IOException {
    String others =
        IntStream.range(0, rules - 3)
            .mapToObj(
                i ->
                    "  - {host: '%sother%d.test', paths: [/v1/**]}\n"
                        .formatted(i % 2 == 0 ? "*." : "", i))
            .collect(joining());
    boolean models = name.equals(ModelLoads.PEER);
    boolean live = name.startsWith(LiveState.PEER);
    rig.write("token", Rig.TOKEN);
    rig.write(
        name + "-policy.yaml",
        """
        version: 1
        name: bench
        credentials: {token: {%5$s}}
        allow:
        %s  - {host: '%4$s:%3$d', private: 127.0.0.1/32, methods: GET}
          - {host: '%2$s:%3$d', private: 127.0.0.1/32, methods: GET, paths: /**, credential: token}
          - {host: '*.bench.test:%3$d', private: 127.0.0.1/32, credential: token}
        """
            .formatted(
                others + (models ? ModelLoads.rules(rig) : ""),
                Rig.HOST,
                rig.originPort,
                live ? "unused.test" : Rig.OPEN_HOST,
                credential(name)));
    Path config =
        rig.write(
            name + ".yaml",
            """
            version: 1
            listen: 127.0.0.1:%d
            admin: 127.0.0.1:%6$d
            policy: %s-policy.yaml
            stateDir: %2$s-state
            ca: {cert: ca.crt, key: ca.key}
            audit: {file: %2$s-%1$d.jsonl, keep: 2}
            upstream: {caFiles: [ca.crt], hosts: {%s: 127.0.0.1, %s: 127.0.0.1}%7$s}
            clients: [%s]
            %8$s
            """
                .formatted(
                    port,
                    name,
                    Rig.HOST,
                    Rig.OPEN_HOST
                        + (live ? ": 11.0.0.1, " : ": 127.0.0.1, ")
                        + String.join(": 127.0.0.1, ", Rig.NEW_HOSTS),
                    IntStream.rangeClosed(1, name.equals("postern-node") ? CLIENTS : 1)
                        .mapToObj("{name: c%1$d, policy: bench, cidr: 127.0.0.%1$d/32}"::formatted)
                        .collect(joining(", ")),
                    models ? rig.adminPort : 0,
                    live ? new LiveState(rig, name).startGateway() : "",
                    live ? "temporaryClients: {policies: [bench]}" : ""));
    String options = javaOptions + " " + System.getenv().getOrDefault("POSTERN_JAVA_OPTS", "");
    String launcher =
        System.getenv(
            switch (name) {
              case "postern-baseline" -> "BASELINE";
              case "postern-sidecar", "postern-node" -> "SIDECAR";
              default -> "POSTERN";
            });
    return new Object[] {
      "env", "POSTERN_JAVA_OPTS=" + options, launcher, "run", "--config", config
    };
  }

  private String credential(String peer) throws IOException {
    rig.write("client-secret", "sec_Xq3vT8mLp0Zk7RbN2cWy5HdF9gJs1AeU6oKi");
    rig.write(
        "aws.json",
        """
        {"access_key": "%s", "secret_key": "Xq3vT8mLp0Zk7RbN2cWy5HdF9gJs1AeU6oKi/4t+"}
        """
            .formatted(Rig.TOKEN));
    return switch (peer) {
      case "postern-minted" ->
          "oauth2: {tokenUrl: 'https://%s:%d/token', private: 127.0.0.1/32, clientId: bench, clientSecret: {file: client-secret}}"
              .formatted(Rig.HOST, rig.originPort);
      case "postern-signed" ->
          "file: aws.json, inject: {sigv4: {services: [s3], regions: [eu-west-1]}}";
      default -> "file: token, inject: bearer";
    };
  }

  /** The very options that the injector gives a sidecar. */
  private static String sidecarOptions() throws IOException {
    return Files.readString(
            Path.of(
                "proxy/kubernetes/src/main/resources/dev/postern/kubernetes/sidecar/jvm.options"))
        .replaceAll("#.*", "")
        .replaceAll("\\s+", " ");
  }

  private Object[] littleProxy(int port) {
    return new Object[] {
      Path.of(System.getProperty("java.home"), "bin", "java"),
      "-XX:+UseSerialGC",
      "-Xms48m",
      // As Postern runs. Without the first, Netty takes slower ways to its buffers on JDK 25.
      "--sun-misc-unsafe-memory-access=allow",
      "-XX:+UseCompactObjectHeaders",
      "-Dio.netty.leakDetection.level=disabled",
      "--enable-native-access=ALL-UNNAMED",
      "-cp",
      System.getProperty("java.class.path"),
      LittleInterceptor.class.getName(),
      port
    };
  }

  private Object[] mitmproxy(int port) throws IOException {
    String options =
        "--listen-host 127.0.0.1 --set confdir=. --set ssl_verify_upstream_trusted_ca=ca.crt"
            + " --set stream_large_bodies=1m";
    return ("mitmdump -p " + port + " -s " + rig.config("mitm_addon.py", port) + " " + options)
        .split(" ");
  }
}

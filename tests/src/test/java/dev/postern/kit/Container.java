package dev.postern.kit;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.testkit.ReservedPorts;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Plays the kubelet for one of Postern's containers: the jar, with the arguments, variables, mounts
 * and ServiceAccount of a stored Pod. Only its config's paths and listening addresses are changed.
 */
public final class Container {
  private final Lab lab;
  private final JsonNode spec;
  private final Mounts mounts;
  private final Command command;
  private final Path home;
  private final Map<Integer, Integer> movedPorts = new HashMap<>();
  private String declaredAdminPort;
  private Running running;

  /** It will listen on this loopback port; 0 is any. */
  public Container(Lab lab, Cluster cluster, JsonNode pod, JsonNode spec, int port) {
    this.lab = lab;
    this.spec = spec;
    home = lab.folder();
    mounts = new Mounts(lab, cluster, pod, spec);
    List<String> arguments = new ArrayList<>();
    spec.path("command").valueStream().skip(1).forEach(word -> arguments.add(word.asText()));
    spec.path("args").forEach(word -> arguments.add(word.asText()));
    int config = arguments.indexOf("--config") + 1;
    arguments.set(config, localCopy(arguments.get(config), port).toString());
    command = lab.jar(arguments.toArray()).stdoutTo(home.resolve("audit.jsonl"));
    for (JsonNode variable : spec.path("env")) {
      String field = "/" + variable.at("/valueFrom/fieldRef/fieldPath").asText().replace('.', '/');
      JsonNode value = variable.has("valueFrom") ? pod.at(field) : variable.path("value");
      command.env(
          variable.path("name").asText(),
          mounts.rebased(withServiceHosts(value.asText(), cluster, pod)));
    }
    if (spec.findValuesAsText("name").stream().anyMatch(n -> n.startsWith("kube-api-access"))) {
      command.env("KUBECONFIG", cluster.kubeconfig(mounts.token("")));
    }
  }

  public Mounts mounts() {
    return mounts;
  }

  /** Where the listener is that its config puts on this port. */
  public int portFor(int declared) {
    assertThat(movedPorts).containsKey(declared);
    return movedPorts.get(declared);
  }

  public Running running() {
    return running;
  }

  /** May be called again after {@link #stop}. */
  public Container start() {
    running = command.start();
    return this;
  }

  /** Waits until each probe that the Pod declares succeeds. */
  public Container probed() {
    List<JsonNode> probes = spec.findValues("httpGet");
    assertThat(probes).isNotEmpty();
    for (JsonNode probe : probes) {
      JsonNode port = probe.path("port");
      JsonNode number =
          port.isNumber()
              ? port
              : Mounts.named(spec.path("ports"), port.asText()).path("containerPort");
      assertThat(number.asText()).isEqualTo(declaredAdminPort);
      eventually()
          .atMost(Steps.PATIENCE.multipliedBy(2))
          .ignoreException(UncheckedIOException.class)
          .until(() -> answers(probe.path("path").asText()));
    }
    return this;
  }

  public int stop() {
    running.terminate();
    return running.exitStatus();
  }

  /** The running proxy, whose sandboxes trust only this PEM. */
  public Postern asProxy(String trusted) {
    unchecked(() -> Files.createDirectories(home.resolve("state")));
    unchecked(() -> Files.writeString(home.resolve("state/ca.crt"), trusted));
    return lab.own(new Postern(lab, home, running));
  }

  private boolean answers(String path) {
    assertThat(running.process().isAlive()).as("running; stderr: %s", running.stderr()).isTrue();
    Matcher ready =
        Pattern.compile("\\(admin \\S+:(\\d+)\\)").matcher(running.stdout() + running.stderr());
    if (!ready.find()) {
      return false;
    }
    int adminPort = Integer.parseInt(ready.group(1));
    try (Wire wire = new Wire(Wire.connect("127.0.0.1", adminPort).socket())) {
      return wire.send("GET " + path + " HTTP/1.1\nHost: localhost\n\n").head().status() == 200;
    }
  }

  /** Beside the original, so that relative paths hold, and named so that it is no policy. */
  private Path localCopy(String path, int port) {
    String text = mounts.rebased(mounts.read(path));
    Matcher admin = address("admin", text);
    declaredAdminPort = admin.group(2);
    text = admin.replaceFirst("$1127.0.0.1:0");
    for (String key : List.of("https", "http", "dns", "review")) {
      Matcher listener = listener(key, text);
      if (listener.find()) {
        int moved = ReservedPorts.next();
        movedPorts.put(Integer.valueOf(listener.group(2)), moved);
        text = listener.replaceFirst("$1127.0.0.1:" + moved);
      }
    }
    String local = address("listen", text).replaceFirst("$1127.0.0.1:" + port);
    return unchecked(() -> Files.writeString(mounts.file(path + ".local"), local));
  }

  private static Matcher address(String key, String config) {
    Matcher found = listener(key, config);
    assertThat(found.find()).as("%s in %s", key, config).isTrue();
    return found;
  }

  private static Matcher listener(String key, String config) {
    return Pattern.compile("(\\b" + key + "\"? ?: [\"']?)[^\\s\"']*:(\\d+)").matcher(config);
  }

  /** Expands references to the variables that a kubelet makes for the namespace's Services. */
  private static String withServiceHosts(String value, Cluster cluster, JsonNode pod) {
    if (value.contains("$(") && pod.at("/spec/enableServiceLinks").asBoolean()) {
      String namespace = pod.at("/metadata/namespace").asText();
      for (JsonNode service : cluster.api().get(namespace, "services").object().path("items")) {
        String name =
            service.at("/metadata/name").asText().toUpperCase(Locale.ROOT).replace('-', '_');
        value =
            value.replace("$(" + name + "_SERVICE_HOST)", service.at("/spec/clusterIP").asText());
      }
    }
    return value;
  }
}

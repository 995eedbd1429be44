package dev.postern.app.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlFile;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.vault.VaultSection;
import dev.postern.vault.VaultSettings;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Puts the sections together. A flag outranks the file, and the file the environment. */
public final class ConfigLoader {
  static final List<String> KEYS =
      List.of(
          "version",
          "listen",
          "listenTls",
          "listenForwarded",
          "transparent",
          "admin",
          "policy",
          "basePolicy",
          "stateDir",
          "ca",
          "vault",
          "commands",
          "upstream",
          "audit",
          "clients",
          "temporaryClients",
          "control",
          "kubernetes",
          "sidecar",
          "substrate",
          "limits");

  private ConfigLoader() {}

  /** With no file, every setting has its default. The whole file is checked, overridden or not. */
  public static Config load(@Nullable Path file, Overrides flags, Map<String, String> environment)
      throws Misconfigured {
    YamlFile yaml =
        file != null
            ? YamlFile.read(file)
            : YamlFile.parse(Path.of("defaults"), "version: 1".getBytes(UTF_8));
    YamlMap top = yaml.root().map(KEYS);
    top.require("version").integer(1, 1);
    ListenSection listen = ListenSection.read(top, flags);
    ExtraListenersSection extra = new ExtraListenersSection(top, listen);
    Path stateDir =
        requireNonNullElse(path(top.get("stateDir"), flags.stateDir()), defaultState(environment));
    VaultSettings vault = VaultSection.read(top.get("vault"), environment);
    KubernetesSection kubernetes = KubernetesSection.read(top, environment);
    Path policy = path(top.get("policy"), flags.policy());
    boolean fromCluster = kubernetes.node() != null && kubernetes.node().policyConfigMap() != null;
    if (policy == null && !fromCluster && top.has("basePolicy")) {
      top.get("basePolicy").problem("there is no policy for it to be among (add \"policy\")");
    }
    if (top.get("clients").isEmptyList() && !top.has("temporaryClients")) {
      top.get("clients")
          .problem("\"clients\" is empty (add one, or remove the key to serve every caller)");
    }
    if (top.has("temporaryClients") && (top.has("kubernetes") || top.has("sidecar"))) {
      top.get("temporaryClients")
          .problem("in Kubernetes the clients are Pods (remove \"temporaryClients\")");
    }
    Config config =
        new Config(
            listen.proxy(),
            listen.admin(),
            extra.tls(),
            extra.forwarded(),
            extra.transparent(environment),
            policy,
            top.get("basePolicy").text(),
            stateDir,
            CaSection.read(top.get("ca"), vault != null || top.has("vault")),
            vault,
            CommandsSection.read(top.get("commands"), environment),
            UpstreamSection.read(top.get("upstream")),
            AuditSection.read(top.get("audit"), flags.audit(), stateDir),
            AuditSection.copies(top.get("audit"), flags.audit()),
            ClientsSection.read(top),
            ControlSection.read(top.get("control")),
            kubernetes.node(),
            kubernetes.sidecarTemplates(),
            SubstrateSection.read(top),
            LimitsSection.read(top.get("limits")));
    yaml.check();
    return config;
  }

  /** Reads nothing else of the file, so that no mistake there keeps a person from revoking. */
  public static Path stateDirOf(@Nullable Path file, Map<String, String> environment)
      throws Misconfigured {
    YamlValue value = file == null ? null : YamlFile.read(file).root().entries().get("stateDir");
    return requireNonNullElse(value == null ? null : value.path(), defaultState(environment));
  }

  private static @Nullable Path path(YamlValue value, @Nullable Path flag) {
    Path configured = value.path();
    return flag == null ? configured : flag.toAbsolutePath();
  }

  public static Path defaultState(Map<String, String> environment) {
    // The XDG specification has a relative value ignored.
    Path xdg = Path.of(environment.getOrDefault("XDG_STATE_HOME", ""));
    if (xdg.isAbsolute()) {
      return xdg.resolve("postern");
    }
    String home = environment.getOrDefault("HOME", "");
    return Path.of(home.isEmpty() ? System.getProperty("user.home") : home, ".local/state/postern")
        .toAbsolutePath();
  }
}

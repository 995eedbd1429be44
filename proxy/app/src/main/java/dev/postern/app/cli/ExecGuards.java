package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.app.config.ConfigLoader;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.SecretRef;
import dev.postern.engine.secret.VaultAuth;
import dev.postern.engine.secret.VaultSettings;
import dev.postern.engine.tls.TrustFiles;
import dev.postern.engine.toolenv.JavaTrustStore;
import dev.postern.engine.upstream.UpstreamProxySettings;
import dev.postern.tools.exec.ProtectedResources;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lists all that a configuration names and that the command of {@code exec} must be kept from. */
final class ExecGuards {
  /** The launcher, and in a checkout all that it would rebuild the jar from. */
  private static final List<String> PROGRAM = List.of("bin/postern", "pom.xml", ".mvn", "proxy");

  private final Set<String> variables = new HashSet<>(Set.of("VAULT_TOKEN"));
  private final List<Path> secrets = new ArrayList<>();
  private final List<Path> fixed = new ArrayList<>();

  private ExecGuards() {}

  static ProtectedResources of(Config config, @Nullable Path configFile, PolicySet policies)
      throws IOException {
    ExecGuards guards = new ExecGuards();
    policies.all().stream()
        .flatMap(policy -> policy.credentials().stream())
        .forEach(credential -> guards.hide(credential.source()));
    guards.keys(config);
    guards.vault(config.vault());
    guards.settings(config, configFile);
    TrustFiles trust = new TrustFiles(config.stateDir());
    List<Path> published =
        List.of(
            trust.certificate(),
            trust.bundle(),
            trust.wgetrc(),
            config.stateDir().resolve(JavaTrustStore.FILE_NAME));
    return new ProtectedResources(guards.variables, guards.secrets, guards.fixed, published);
  }

  private void keys(Config config) {
    add(secrets, config.stateDir());
    Path usual = ConfigLoader.defaultState(System.getenv());
    if (Files.exists(usual)) {
      add(secrets, usual);
    }
    // Each may be a link to a file elsewhere.
    add(secrets, config.stateDir().resolve("ca.key"));
    add(secrets, config.stateDir().resolve("audit.key"));
    add(secrets, config.ca().key());
    add(secrets, config.audit().signingKey());
    if (config.listenTls() != null) {
      add(secrets, config.listenTls().key());
    }
  }

  private void vault(@Nullable VaultSettings vault) throws IOException {
    add(secrets, Path.of(System.getenv().getOrDefault("HOME", "/"), ".vault-token"));
    add(secrets, Path.of(System.getProperty("user.home"), ".vault-token"));
    String clientKey = System.getenv().getOrDefault("VAULT_CLIENT_KEY", "");
    add(secrets, clientKey.isEmpty() ? null : Path.of(clientKey));
    if (vault == null) {
      return;
    }
    add(fixed, vault.caFile());
    fixWithin(vault.caFile(), Files::isSymbolicLink);
    VaultSettings.ClientCertificate client = vault.clientCertificate();
    if (client != null) {
      add(secrets, client.key());
      add(fixed, client.cert().equals(client.key()) ? null : client.cert());
    }
    if (vault.auth() instanceof VaultAuth.TokenFile token) {
      add(secrets, token.path());
    } else if (vault.auth() instanceof VaultAuth.AppRole role) {
      add(secrets, role.roleIdFile());
      add(secrets, role.secretIdFile());
    } else if (vault.auth() instanceof VaultAuth.Kubernetes account) {
      add(secrets, account.tokenFile());
    }
  }

  private void settings(Config config, @Nullable Path configFile) throws IOException {
    UpstreamProxySettings upstreamProxy = config.upstream().upstreamProxy();
    UpstreamProxySettings.Login login = upstreamProxy == null ? null : upstreamProxy.login();
    if (login instanceof UpstreamProxySettings.Stored stored) {
      hide(stored.password());
    }
    add(login instanceof UpstreamProxySettings.InUrl ? secrets : fixed, configFile);
    add(fixed, config.ca().cert());
    config.upstream().caFiles().forEach(file -> add(fixed, file));
    add(fixed, config.policy());
    fixWithin(config.policy(), Files::isSymbolicLink);
    Path log = config.audit().file();
    if (log != null && Files.isRegularFile(log)) {
      add(fixed, log);
      Path real = log.toRealPath();
      fixWithin(real.getParent(), file -> file.toString().startsWith(real + "."));
    }
    String home = System.getProperty("postern.home");
    if (home != null) {
      PROGRAM.stream().map(part -> Path.of(home, part)).filter(Files::exists).forEach(fixed::add);
    }
  }

  private void fixWithin(@Nullable Path folder, Predicate<Path> which) throws IOException {
    if (folder != null && Files.isDirectory(folder)) {
      try (Stream<Path> entries = Files.list(folder)) {
        entries.filter(which).forEach(fixed::add);
      }
    }
  }

  private void hide(SecretRef source) {
    if (source instanceof SecretRef.Env variable) {
      variables.add(variable.name());
    } else if (source instanceof SecretRef.File file) {
      add(secrets, file.path());
    }
  }

  private static void add(List<Path> paths, @Nullable Path path) {
    if (path != null) {
      paths.add(path.toAbsolutePath());
    }
  }
}

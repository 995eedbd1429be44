package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.app.config.ConfigLoader;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.ReloadGuard;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.Protection;
import dev.postern.engine.secret.Secrets;
import dev.postern.engine.tls.TrustFiles;
import dev.postern.engine.upstream.UpstreamProxySettings;
import dev.postern.export.OtlpSettings;
import dev.postern.tools.exec.GuardedFiles;
import dev.postern.tools.exec.ProtectedResources;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lists the files and variables that the command of {@code exec} must not read or change. */
final class ExecGuards {
  private final Set<String> variables = new HashSet<>();
  private final List<Path> secrets = new ArrayList<>();
  private final List<Path> fixed = new ArrayList<>();

  private ExecGuards() {}

  static ProtectedResources of(
      Config config, @Nullable Path configFile, PolicySet policies, Secrets stores)
      throws IOException, Misconfigured {
    if (!policies.unloaded().isEmpty()) {
      throw new Misconfigured("every policy file must load, or its secrets could not be hidden");
    }
    ExecGuards guards = new ExecGuards();
    for (Protection protection : stores.protections(secretRefs(config, policies))) {
      guards.protect(protection);
    }
    guards.keys(config);
    guards.settings(config, configFile);
    if (config.policy() != null) {
      policies.files().forEach(file -> add(guards.fixed, file.path()));
    }
    List<Path> published = new TrustFiles(config.stateDir().toRealPath()).published();
    List<String> programs =
        config.commands().values().stream().map(words -> new File(words.get(0)).getName()).toList();
    return new ProtectedResources(
        guards.variables, guards.secrets, guards.fixed, published, programs);
  }

  /** The mounts are set for the whole run, so an edit must be safe under them. */
  static ReloadGuard onReload(GuardedFiles files, ProtectedResources atStart, Secrets stores) {
    return (file, edited, mayWiden) -> {
      if (mayWiden && files.commandCanChange(file)) {
        return Optional.of(
            "the command can write this file since it was replaced, so it cannot allow more; check"
                + " it and restart, and keep it outside the working folder to edit it live");
      }
      return stores
          .protections(edited.credentials().stream().map(Credential::source).toList())
          .stream()
          .flatMap(protection -> protection.secretFiles().stream().map(Path::toAbsolutePath))
          .filter(secret -> !atStart.secrets().contains(secret) && files.commandCanRead(secret))
          .findFirst()
          .map(secret -> "the command can already read " + secret + "; keep the secret elsewhere");
    };
  }

  private static List<SecretRef> secretRefs(Config config, PolicySet policies) {
    List<SecretRef> refs = new ArrayList<>();
    policies.all().stream()
        .flatMap(policy -> policy.credentials().stream())
        .forEach(credential -> refs.add(credential.source()));
    if (proxyLogin(config) instanceof UpstreamProxySettings.Stored stored) {
      refs.add(stored.password());
    }
    if (config.control().webhook() != null) {
      refs.add(config.control().webhook().secret());
    }
    OtlpSettings otlp = config.auditCopies().otlp();
    if (otlp != null && otlp.authorization() != null) {
      refs.add(otlp.authorization());
    }
    return refs;
  }

  private static UpstreamProxySettings.@Nullable Login proxyLogin(Config config) {
    UpstreamProxySettings upstreamProxy = config.upstream().upstreamProxy();
    return upstreamProxy == null ? null : upstreamProxy.login();
  }

  private void protect(Protection protection) throws IOException {
    variables.addAll(protection.variables());
    protection.secretFiles().forEach(file -> add(secrets, file));
    for (Path trusted : protection.trustedFiles()) {
      add(fixed, trusted);
      fixWithin(trusted, Files::isSymbolicLink);
    }
  }

  private void keys(Config config) {
    add(secrets, config.stateDir());
    Path usual = ConfigLoader.defaultState(System.getenv());
    if (Files.exists(usual)) {
      add(secrets, usual);
    }
    // Each key may be a link to a file elsewhere.
    add(secrets, config.stateDir().resolve("ca.key"));
    add(secrets, config.stateDir().resolve("audit.key"));
    add(secrets, config.ca().key());
    add(secrets, config.ca().pool());
    if (config.substrate() != null) {
      add(secrets, config.substrate().credentialBundle());
      add(fixed, config.substrate().caFile());
    }
    add(secrets, config.audit().signingKey());
    if (config.control().listener() != null) {
      add(secrets, config.control().listener().key());
    }
    if (config.listenTls() != null) {
      add(secrets, config.listenTls().key());
      add(fixed, config.listenTls().clientCa());
    }
    if (config.listenForwarded() != null) {
      add(secrets, config.listenForwarded().key());
    }
  }

  private void settings(Config config, @Nullable Path configFile) throws IOException {
    // A webhook's URL is often a secret itself.
    boolean holdsSecret =
        proxyLogin(config) instanceof UpstreamProxySettings.InUrl
            || config.control().webhook() != null;
    add(holdsSecret ? secrets : fixed, configFile);
    add(fixed, config.ca().cert());
    config.ca().alsoTrust().forEach(file -> add(fixed, file));
    config.upstream().caFiles().forEach(file -> add(fixed, file));
    add(fixed, config.policy());
    fixWithin(config.policy(), file -> true);
    add(secrets, config.auditCopies().folder());
    Path log = config.audit().file();
    if (log != null && Files.isRegularFile(log)) {
      add(fixed, log);
      Path real = log.toRealPath();
      fixWithin(real.getParent(), file -> file.toString().startsWith(real + "."));
    }
    // The launcher lists what its next run would execute.
    String home = System.getProperty("postern.home", "");
    Stream.of(System.getProperty("postern.program", "").split(","))
        .filter(part -> !part.isEmpty())
        .map(part -> Path.of(home, part))
        .filter(Files::exists)
        .forEach(fixed::add);
  }

  private void fixWithin(@Nullable Path folder, Predicate<Path> which) throws IOException {
    if (folder != null && Files.isDirectory(folder)) {
      try (Stream<Path> entries = Files.list(folder)) {
        entries.filter(which).forEach(fixed::add);
      }
    }
  }

  private static void add(List<Path> paths, @Nullable Path path) {
    if (path != null) {
      paths.add(path.toAbsolutePath());
    }
  }
}

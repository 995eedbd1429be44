package dev.postern.app.cli;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.postern.app.config.Config;
import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.identity.ConfiguredClients;
import dev.postern.core.identity.Evidence;
import dev.postern.core.identity.ExecRun;
import dev.postern.core.net.Sha256;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.ReloadGuard;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.tls.TrustFiles;
import dev.postern.engine.toolenv.ToolEnvironment;
import dev.postern.tools.exec.Bubblewrap;
import dev.postern.tools.exec.CommandEnvironment;
import dev.postern.tools.exec.ProtectedResources;
import dev.postern.tools.exec.RunSummary;
import dev.postern.tools.exec.Sandbox;
import dev.postern.tools.exec.SandboxFiles;
import dev.postern.tools.exec.SandboxPorts;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.nio.file.InvalidPathException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "exec", description = "Run a command in a sandbox whose only network is the proxy.")
final class ExecCommand implements Callable<Integer> {
  private static final int USUAL_PORT = 3128;
  private static final int POSTERN_FAILED = 125;

  /**
   * About how long the sandbox takes to start, during which the processors are better left to it.
   */
  private static final Duration SANDBOX_START = Duration.ofMillis(200);

  @Mixin private final ConfigOptions options = new ConfigOptions();
  @Mixin private final AccessOptions access = new AccessOptions();
  @Mixin private final PortOptions ports = new PortOptions();

  @Option(
      names = "--no-isolation",
      description = "Only set the environment: the command can go round the proxy and read keys.")
  private boolean unconfined;

  @Parameters(arity = "1..*", paramLabel = "CMD", description = "After --: the command to run.")
  private List<String> command = new ArrayList<>();

  private final RunSummary summary = new RunSummary();

  @Override
  public Integer call() throws Misconfigured, InterruptedException {
    Config config = options.load();
    Client caller = callerOf(config).in(ExecRun.of(command.get(0)));
    if (!unconfined) {
      Bubblewrap.require();
    } else if (!ports.isEmpty() || access.namesPaths()) {
      throw new Misconfigured("--read, --write, --publish and --forward need isolation");
    }
    LogSlots.ofExec(config).recoverKilled();
    OpenLog audit = OpenLog.forExec(config);
    audit.log().follow(record -> record.endedRequest().ifPresent(summary));
    int status;
    try (Sandbox sandbox = new Sandbox()) {
      status =
          unconfined
              ? runUnconfined(config, caller, audit.log(), sandbox)
              : runConfined(config, caller, audit.log(), sandbox);
    } catch (InvalidPathException e) {
      throw new Misconfigured("a path does not fit the locale; set LC_ALL=C.UTF-8", e);
    } catch (IOException e) {
      throw new Misconfigured("cannot run the command: " + e, e);
    } finally {
      audit.log().close();
    }
    summary
        .lines(audit.file().toAbsolutePath().normalize().toString())
        .forEach(System.err::println);
    return audit.log().isWhole() ? status : POSTERN_FAILED;
  }

  private int runConfined(Config config, Client caller, AuditLog audit, Sandbox sandbox)
      throws Misconfigured, IOException, InterruptedException {
    ClientAuthenticator anyone = evidence -> completedFuture(caller);
    try (Proxy proxy =
        Proxy.forExec(
            config,
            new ExecSession(requireNonNull(caller.run()), sandbox.socket(), anyone, audit))) {
      summary.follow(() -> proxy.policies().get().find(caller.policy()));
      PolicySet policies = proxy.policies().get();
      ProtectedResources own = ExecGuards.of(config, options.file(), policies, proxy.secrets());
      SandboxFiles files =
          sandbox.files(command.get(0), access.chosen(), own, config.stateDir().resolve("homes"));
      // The sandbox has every port to itself, but may not bind the low ones.
      int port = proxy.address().getPort() < 1024 ? USUAL_PORT : proxy.address().getPort();
      CommandEnvironment environment = environment(config, policies, own, "127.0.0.1:" + port);
      try (SandboxPorts open = ports.open(port, sandbox.socket())) {
        ports.warnOfRefusals(policyOf(caller, policies));
        warnOfMissingKeys(policyOf(caller, policies));
        environment
            .withholdLikelySecrets()
            .ifPresent(line -> System.err.println("postern: " + line));
        proxy.policies().watch(ExecGuards.onReload(files.guarded(), own, proxy.secrets()));
        proxy.prepareTls(SANDBOX_START);
        return sandbox.confined(command, files, environment, open);
      }
    }
  }

  private int runUnconfined(Config config, Client caller, AuditLog audit, Sandbox sandbox)
      throws Misconfigured, IOException, InterruptedException {
    String password = UUID.randomUUID().toString();
    try (Proxy proxy =
        Proxy.forExec(
            config,
            new ExecSession(
                requireNonNull(caller.run()), null, byPassword(caller, password), audit))) {
      summary.follow(() -> proxy.policies().get().find(caller.policy()));
      PolicySet policies = proxy.policies().get();
      ProtectedResources own = ExecGuards.of(config, options.file(), policies, proxy.secrets());
      String address = "exec:" + password + "@127.0.0.1:" + proxy.address().getPort();
      CommandEnvironment environment = environment(config, policies, own, address);
      System.err.println(
          "postern: not isolated: the command can go round the proxy, and read keys");
      proxy.policies().watch(ReloadGuard.NONE);
      proxy.prepareTls(SANDBOX_START);
      return sandbox.unconfined(command, environment);
    }
  }

  private static Client callerOf(Config config) throws Misconfigured {
    if (config.kubernetes() != null || config.sidecarTemplates() != null) {
      throw new Misconfigured("exec cannot use a configuration with `kubernetes` or `sidecar`");
    }
    try {
      return new ConfiguredClients(config.clients().listed())
          .authenticate(Evidence.of(InetAddress.getLoopbackAddress(), null))
          .join();
    } catch (CompletionException e) {
      throw new Misconfigured(
          "the command calls from 127.0.0.1 with no password, and no entry of `clients` admits that",
          e);
    }
  }

  /** An agent would only say that its request failed. */
  private static void warnOfMissingKeys(Policy policy) {
    for (SecretRef source :
        policy.credentials().stream().flatMap(one -> one.source().stored().stream()).toList()) {
      if (source instanceof SecretRef.Env variable
          && System.getenv().getOrDefault(variable.name(), "").isBlank()) {
        System.err.println(
            "postern: "
                + variable.name()
                + " is not set, so requests that need it will be refused");
      }
    }
  }

  private static Policy policyOf(Client caller, PolicySet policies) throws Misconfigured {
    Policy policy = policies.find(caller.policy());
    if (policy == null) {
      throw new Misconfigured("which policy is the command's? Give one file with --policy");
    }
    return policy;
  }

  /** A loopback port is open to every user of the machine. */
  private static ClientAuthenticator byPassword(Client caller, String password) {
    String hash = Sha256.hex(password.getBytes(US_ASCII));
    ClientAuthenticator check =
        new ConfiguredClients(List.of(new ClientEntry(caller.name(), "", null, hash)));
    return evidence -> check.authenticate(evidence).thenApply(admitted -> caller);
  }

  private CommandEnvironment environment(
      Config config, PolicySet policies, ProtectedResources own, String proxy)
      throws Misconfigured, IOException {
    CommandEnvironment environment =
        new CommandEnvironment(System.getenv(), own.variables(), access.chosen().variables());
    ToolEnvironment tools =
        new TrustFiles(config.stateDir().toRealPath())
            .publishForTools(URI.create("http://" + proxy));
    tools.variables(policies.all()).forEach(environment::set);
    tools.addedOptions().forEach(environment::extend);
    // The launcher changed this for the JVM's sake. Empty counts as unset.
    String locale = System.getProperty("postern.lcAll");
    if (locale != null) {
      environment.set("LC_ALL", locale);
    }
    return environment;
  }
}

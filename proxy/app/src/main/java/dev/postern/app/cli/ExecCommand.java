package dev.postern.app.cli;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.hash.Hashing;
import dev.postern.app.config.Config;
import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.identity.ConfiguredClients;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.tls.TrustFiles;
import dev.postern.tools.exec.Bubblewrap;
import dev.postern.tools.exec.ProtectedResources;
import dev.postern.tools.exec.RunSummary;
import dev.postern.tools.exec.Sandbox;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "exec", description = "Run a command with the proxy as its only network.")
final class ExecCommand implements Callable<Integer> {
  private static final int USUAL_PORT = 3128;
  private static final int POSTERN_FAILED = 125;

  @Mixin private final ConfigOptions options = new ConfigOptions();
  @Mixin private final PortOptions ports = new PortOptions();

  @Option(
      names = "--no-isolation",
      description = "Only set the environment: the command can go round the proxy and read keys.")
  private boolean unconfined;

  @Parameters(arity = "1..*", paramLabel = "CMD", description = "After --: the command to run.")
  private List<String> command = new ArrayList<>();

  @Override
  public Integer call() throws Misconfigured, InterruptedException {
    Config config = options.load();
    PolicySet policies =
        config.policy() == null ? PolicyLoader.builtIn() : PolicyLoader.load(config.policy());
    Client caller = callerOf(config);
    if (unconfined && !ports.isEmpty()) {
      throw new Misconfigured("--publish and --forward need isolation");
    }
    if (unconfined) {
      System.err.println(
          "postern: not isolated: the command can go round the proxy, and read keys");
    } else {
      Bubblewrap.require();
    }
    ExecLog.recoverKilled(config);
    ExecLog audit = ExecLog.open(config);
    RunSummary account = new RunSummary();
    audit.log().onRequest(account);
    int status;
    try (Sandbox sandbox = new Sandbox()) {
      String password = UUID.randomUUID().toString();
      ExecSession session =
          unconfined
              ? new ExecSession(null, byPassword(caller, policies, password), policies, audit.log())
              : new ExecSession(
                  sandbox.socket(),
                  dev.postern.core.identity.ExecRun.of(command.get(0))
                      .label(new ConfiguredClients(config.clients())),
                  policies,
                  audit.log());
      try (Proxy proxy = Proxy.start(config, session)) {
        ProtectedResources guarded =
            ExecGuards.of(config, options.file(), policies, proxy.secrets());
        int port = proxy.address().getPort();
        if (unconfined) {
          String address = "exec:" + password + "@127.0.0.1:" + port;
          status = sandbox.unconfined(command, guarded, settings(config, policies, address));
        } else {
          // The sandbox has every port to itself, but may not bind the low ones.
          port = port < 1024 ? USUAL_PORT : port;
          try (var open = ports.open(port, sandbox.socket())) {
            ports.warnOfRefusals(java.util.Objects.requireNonNull(policies.find(caller.policy())));
            status =
                sandbox.confined(
                    command, guarded, settings(config, policies, "127.0.0.1:" + port), open);
          }
        }
      }
    } catch (IOException e) {
      throw new Misconfigured("cannot run the command: " + e, e);
    } finally {
      audit.log().close();
    }
    account
        .lines(audit.file().toAbsolutePath().normalize().toString())
        .forEach(System.err::println);
    return audit.log().isWhole() ? status : POSTERN_FAILED;
  }

  private static Client callerOf(Config config) throws Misconfigured {
    if (config.kubernetes() != null || config.sidecarTemplates() != null) {
      throw new Misconfigured("exec cannot use a configuration with `kubernetes` or `sidecar`");
    }
    try {
      return new ConfiguredClients(config.clients())
          .authenticate(InetAddress.getLoopbackAddress(), null)
          .join();
    } catch (CompletionException e) {
      throw new Misconfigured(
          "the command calls from 127.0.0.1 with no password, and no entry of `clients` admits that",
          e);
    }
  }

  /** A loopback port is open to every user of the machine. */
  private static ClientAuthenticator byPassword(Client caller, PolicySet policies, String password)
      throws Misconfigured {
    Policy policy = policies.find(caller.policy());
    if (policy == null) {
      throw new Misconfigured("which policy is the command's? Give one file with --policy");
    }
    String hash = Hashing.sha256().hashString(password, US_ASCII).toString();
    return new ConfiguredClients(
        List.of(new ClientEntry(caller.name(), policy.name(), null, hash)));
  }

  private static Map<String, String> settings(Config config, PolicySet policies, String proxy)
      throws Misconfigured, IOException {
    TrustFiles files = new TrustFiles(config.stateDir().toRealPath());
    return EnvCommand.variables(URI.create("http://" + proxy), files, policies);
  }
}

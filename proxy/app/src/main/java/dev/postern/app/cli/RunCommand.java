package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.tls.TrustFiles;
import dev.postern.engine.toolenv.Shell;
import io.netty.util.NetUtil;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "run", description = "Run the proxy. With no flags, on its built-in defaults.")
final class RunCommand implements Callable<Integer> {
  @Mixin private final ConfigOptions options = new ConfigOptions();

  @Override
  public Integer call() throws Misconfigured, InterruptedException {
    Config config = options.load();
    LogSlots.ofExec(config).recoverKilled();
    Proxy proxy = Proxy.start(config, options.file());
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  proxy.close();
                  // A drain that was asked for is no failure, whatever the signal's number.
                  Runtime.getRuntime().halt(proxy.recordedAll() ? 0 : 1);
                },
                "drain"));
    // A Pod's log is for records, unless a port is one that nobody could know.
    boolean inPod = config.kubernetes() != null || config.sidecarTemplates() != null;
    if (!inPod || config.listen().getPort() == 0 || config.admin().getPort() == 0) {
      System.err.print(welcome(config, proxy));
    }
    proxy.prepareTls(Duration.ZERO);
    new CountDownLatch(1).await();
    return 0;
  }

  private String welcome(Config config, Proxy proxy) {
    String listen = NetUtil.toSocketAddressString(proxy.address());
    Path audit =
        config.auditCopies().folder() != null
            ? config.auditCopies().folder()
            : config.audit().file();
    Path ca = new TrustFiles(config.stateDir()).certificate();
    StringBuilder extra = new StringBuilder();
    proxy
        .extraAddresses()
        .forEach(
            (kind, address) ->
                extra.append(
                    "\n  %-7s %s".formatted(kind, NetUtil.toSocketAddressString(address))));
    return """
        Postern is listening on %s (admin %s)
          policy  %s
          audit   %s
          CA      %s%s
        Point a shell's tools at it:
          eval "$(postern env%s)"
        Or one command:
          curl --proxy %s --cacert %s https://HOST/
        """
        .formatted(
            listen,
            NetUtil.toSocketAddressString(proxy.adminAddress()),
            config.policy() == null
                ? "built in, read-only (--policy FILE for your own)"
                : config.policy(),
            audit == null ? "stdout" : audit,
            ca,
            extra,
            options.forEnv(listen, config.listen().getPort() == 0),
            EnvCommand.proxyUrl(proxy.address()),
            Shell.quote(ca.toString()));
  }
}

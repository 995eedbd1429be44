package dev.postern.app.cli;

import static java.util.Objects.requireNonNull;

import dev.postern.app.config.InjectorConfigLoader;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.kubernetes.injector.RunningInjector;
import io.netty.util.NetUtil;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "injector", description = "Run the Kubernetes admission webhook.")
final class InjectorCommand implements Callable<Integer> {
  @Option(
      names = "--config",
      paramLabel = "FILE",
      required = true,
      description = "The injector's configuration.")
  private @Nullable Path config;

  @Override
  public Integer call() throws Misconfigured, InterruptedException {
    RunningInjector injector =
        RunningInjector.start(InjectorConfigLoader.load(requireNonNull(config)));
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  injector.close();
                  // A drain that was asked for is no failure, whatever the signal's number.
                  Runtime.getRuntime().halt(0);
                },
                "drain"));
    System.err.println(
        "Postern's injector is listening on %s (admin %s)"
            .formatted(
                NetUtil.toSocketAddressString(injector.address()),
                NetUtil.toSocketAddressString(injector.adminAddress())));
    new CountDownLatch(1).await();
    return 0;
  }
}

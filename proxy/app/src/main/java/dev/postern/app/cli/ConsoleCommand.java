package dev.postern.app.cli;

import dev.postern.control.console.ConsoleServer;
import dev.postern.control.live.ControlException;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.report.Page;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "console",
    description = "Serve a page of live requests, denials, approvals and grants.")
final class ConsoleCommand implements Callable<Integer> {
  @Mixin private final ControlOptions options = new ControlOptions();

  @Option(
      names = "--port",
      paramLabel = "PORT",
      description = "Of 127.0.0.1. Default: any free one.")
  private int port;

  @Override
  public Integer call() throws Misconfigured, InterruptedException {
    if (port < 0 || port > 65_535) {
      System.err.println("postern: --port must be from 0 to 65535");
      return 2;
    }
    try (ConsoleServer server =
        new ConsoleServer(options.proxies("the console"), Page.console(), port)) {
      System.out.println(server.link());
      System.out.flush();
      System.err.println("postern: whoever has this link can grant and approve; Ctrl-C ends it");
      new CountDownLatch(1).await();
      return 0;
    } catch (ControlException e) {
      throw new Misconfigured(String.valueOf(e.getMessage()), e);
    }
  }
}

package dev.postern.app.cli;

import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Policy;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.exec.PortMapping.Forwarded;
import dev.postern.tools.exec.PortMapping.Published;
import dev.postern.tools.exec.SandboxPorts;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The options of {@code exec} that open ports into and out of the sandbox. */
final class PortOptions {
  @Option(
      names = "--publish",
      paramLabel = "[HOSTPORT:]PORT",
      converter = PublishedPort.class,
      description = "Let this machine reach the command's server, at 127.0.0.1.")
  private List<Published> published = new ArrayList<>();

  @Option(
      names = "--forward",
      paramLabel = "PORT:HOST:PORT",
      converter = ForwardedPort.class,
      description = "Join a port in the sandbox to a tunnel that the policy allows.")
  private List<Forwarded> forwarded = new ArrayList<>();

  boolean isEmpty() {
    return published.isEmpty() && forwarded.isEmpty();
  }

  SandboxPorts open(int proxyPort, Path proxySocket) throws Misconfigured, IOException {
    return SandboxPorts.open(proxyPort, proxySocket, published, forwarded);
  }

  /** A database client can only say that its connection closed. The policy may yet be edited. */
  void warnOfRefusals(Policy policy) {
    for (Forwarded each : forwarded) {
      var decision =
          Authorizer.authorizeConnection(policy, each.target(), List.of(), Instant.now());
      if (!decision.isTunnel()) {
        System.err.printf(
            "postern: --forward %d will be refused: the policy has no `tunnel: true` rule for %s%n",
            each.inside(), each.target());
      }
    }
  }

  private static <T> T parse(String text, Function<String, T> parser) {
    try {
      return parser.apply(text);
    } catch (IllegalArgumentException e) {
      throw new TypeConversionException("'" + text + "': " + e.getMessage());
    }
  }

  static final class PublishedPort implements ITypeConverter<Published> {
    @Override
    public Published convert(String text) {
      return parse(text, Published::parse);
    }
  }

  static final class ForwardedPort implements ITypeConverter<Forwarded> {
    @Override
    public Forwarded convert(String text) {
      return parse(text, Forwarded::parse);
    }
  }
}

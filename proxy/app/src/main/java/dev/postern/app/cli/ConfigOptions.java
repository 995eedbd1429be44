package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.app.config.ConfigLoader;
import dev.postern.app.config.Overrides;
import dev.postern.app.config.SocketAddresses;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.toolenv.Shell;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The configuration file, and the flags that outrank it. */
final class ConfigOptions {
  @Option(names = "--config", paramLabel = "FILE", description = "The configuration file.")
  private @Nullable Path file;

  @Option(names = "--policy", paramLabel = "FILE|DIR", description = "The policy, or a folder.")
  private @Nullable Path policy;

  @Option(
      names = "--listen",
      converter = Address.class,
      paramLabel = "ADDR:PORT",
      description = "Default: 127.0.0.1:3128.")
  private @Nullable InetSocketAddress listen;

  @Option(
      names = "--admin",
      converter = Address.class,
      paramLabel = "ADDR:PORT",
      description = "Default: 127.0.0.1:9901.")
  private @Nullable InetSocketAddress admin;

  @Option(
      names = "--state-dir",
      paramLabel = "DIR",
      description = "Where the CA and keys are kept.")
  private @Nullable Path stateDir;

  @Option(names = "--audit", paramLabel = "FILE|-", description = "The audit log; - is stdout.")
  private @Nullable String audit;

  @Nullable Path file() {
    return file;
  }

  Config load() throws Misconfigured {
    return ConfigLoader.load(
        file, new Overrides(policy, listen, admin, stateDir, audit), System.getenv());
  }

  /** The flags with which {@code env} describes the same proxy, which listens on {@code bound}. */
  String forEnv(String bound, boolean portWasChosen) {
    return flag("--config", file)
        + flag("--policy", policy)
        + flag("--state-dir", stateDir)
        + flag("--listen", listen != null || portWasChosen ? bound : null);
  }

  private static String flag(String name, @Nullable Object value) {
    return value == null ? "" : " " + name + " " + Shell.quote(value.toString());
  }

  /** Read by the parser, so that a malformed address counts as wrong use. */
  static final class Address implements ITypeConverter<InetSocketAddress> {
    @Override
    public InetSocketAddress convert(String text) {
      try {
        return SocketAddresses.listener(text);
      } catch (Refused e) {
        throw new TypeConversionException("\"" + text + "\" (" + e.detail() + ")");
      }
    }
  }
}

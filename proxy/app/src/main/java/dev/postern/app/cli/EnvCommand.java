package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.tls.TrustFiles;
import dev.postern.engine.toolenv.AddedOptions;
import dev.postern.engine.toolenv.Shell;
import dev.postern.engine.toolenv.ToolEnvironment;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

@Command(name = "env", description = "Print shell exports that point tools at the proxy.")
final class EnvCommand implements Callable<Integer> {
  @Mixin private final ConfigOptions options = new ConfigOptions();

  @Option(
      names = "--proxy",
      converter = ProxyUrl.class,
      paramLabel = "URL",
      description = "The proxy as the sandbox reaches it, with its password if it needs one.")
  private @Nullable URI proxy;

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Override
  public Integer call() throws Misconfigured {
    Config config = options.load();
    URI url = proxy != null ? proxy : proxyUrl(config.listen());
    if (!hasHostAndPort(url)) {
      throw new Misconfigured(
          "the proxy's host and port are not known; give them, as in --proxy http://10.0.0.2:3128");
    }
    PolicySet policies =
        config.policy() == null
            ? PolicyLoader.builtIn()
            : PolicyLoader.loadGood(config.policy(), config.basePolicy());
    CertificateAuthorities.published(config);
    ToolEnvironment tools = new TrustFiles(config.stateDir()).publishForTools(url);
    Map<String, String> variables = tools.variables(policies.all());
    if (json) {
      Json.print(variables);
    } else {
      printExports(variables, tools.addedOptions());
    }
    return 0;
  }

  private static void printExports(Map<String, String> variables, Map<String, AddedOptions> kept) {
    List<String> replaced = new ArrayList<>();
    variables.forEach(
        (name, value) -> {
          AddedOptions added = kept.get(name);
          String word = added == null ? Shell.quote(value) : added.afterVariable(name);
          System.out.println("export " + name + "=" + word);
          String own = System.getenv().getOrDefault(name, "");
          if (added == null && !own.isEmpty() && !own.equals(value)) {
            replaced.add(name);
          }
        });
    if (!replaced.isEmpty()) {
      System.err.println("postern: these exports replace your own " + String.join(", ", replaced));
    }
  }

  static URI proxyUrl(InetSocketAddress listen) {
    return URI.create(
        "http://"
            + (listen.getAddress().isAnyLocalAddress()
                ? "127.0.0.1:" + listen.getPort()
                : NetUtil.toSocketAddressString(listen)));
  }

  private static boolean hasHostAndPort(URI url) {
    return url.getHost() != null && url.getPort() > 0;
  }

  /** The error message does not repeat the URL, which may hold a password. */
  static final class ProxyUrl implements ITypeConverter<URI> {
    private static final String HINT =
        "write a URL with its port, as in http://10.0.0.2:3128, and percent-encode a password";

    @Override
    public URI convert(String text) {
      URI url;
      try {
        url = new URI(text);
      } catch (URISyntaxException e) {
        throw new TypeConversionException(HINT);
      }
      if (!hasHostAndPort(url)) {
        throw new TypeConversionException(HINT);
      }
      return url;
    }
  }
}

package dev.postern.app.config;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Reads {@code listen} and {@code admin}, and their flags. */
record ListenSection(InetSocketAddress proxy, InetSocketAddress admin) {

  static final String OPEN_TO_ALL =
      "listening beyond loopback with no \"clients\" would lend the credentials to the whole"
          + " network (list clients in the config file, or listen on 127.0.0.1)";

  static ListenSection read(YamlMap top, Overrides flags) throws Misconfigured {
    InetSocketAddress proxy = address(top.get("listen"), flags.listen(), 3128);
    InetSocketAddress admin = address(top.get("admin"), flags.admin(), 9901);
    if (isOpenToAll(proxy, top)) {
      problem(top.get("listen"), flags.listen() == null ? null : "--listen", OPEN_TO_ALL);
    }
    if (proxy.equals(admin) && proxy.getPort() != 0) {
      String flag = flags.admin() != null ? "--admin" : flags.listen() != null ? "--listen" : null;
      problem(
          top.get(top.has("admin") ? "admin" : "listen"),
          flag,
          "the proxy and the admin port are both " + proxy.getPort() + " (give each its own)");
    }
    return new ListenSection(proxy, admin);
  }

  static boolean isOpenToAll(InetSocketAddress address, YamlMap top) {
    return !address.getAddress().isLoopbackAddress()
        && !ClientsSection.isSet(top)
        && !top.has("kubernetes");
  }

  static InetSocketAddress address(
      YamlValue value, @Nullable InetSocketAddress flag, int defaultPort) {
    InetSocketAddress configured = value.parse(SocketAddresses::listener);
    return flag != null
        ? flag
        : requireNonNullElse(
            configured, new InetSocketAddress(InetAddress.getLoopbackAddress(), defaultPort));
  }

  /** Blames the flag if there is one, since the file's line then had no effect. */
  private static void problem(YamlValue value, @Nullable String flagName, String message)
      throws Misconfigured {
    if (flagName != null) {
      throw new Misconfigured(flagName + ": " + message);
    }
    value.problem(message);
  }
}

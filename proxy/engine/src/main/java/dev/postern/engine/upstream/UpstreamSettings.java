package dev.postern.engine.upstream;

import dev.postern.core.net.Cidr;
import dev.postern.core.net.Host;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How origins are found and trusted.
 *
 * @param caFiles roots trusted beside the system's
 * @param hosts fixed answers, which are vetted like those from DNS
 * @param denyRanges more ranges to treat as private
 * @param dnsServers empty for the system's
 * @param upstreamProxy the proxy to leave through
 */
public record UpstreamSettings(
    List<Path> caFiles,
    Map<Host, List<InetAddress>> hosts,
    List<Cidr> denyRanges,
    List<InetSocketAddress> dnsServers,
    @Nullable UpstreamProxySettings upstreamProxy) {

  public static final UpstreamSettings DEFAULTS =
      new UpstreamSettings(List.of(), Map.of(), List.of(), List.of(), null);

  public UpstreamSettings {
    caFiles = List.copyOf(caFiles);
    hosts = Map.copyOf(hosts);
    denyRanges = List.copyOf(denyRanges);
    dnsServers = List.copyOf(dnsServers);
  }
}

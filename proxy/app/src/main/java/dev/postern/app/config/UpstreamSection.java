package dev.postern.app.config;

import dev.postern.core.net.Cidr;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.engine.upstream.UpstreamSettings;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Reads {@code upstream}. */
final class UpstreamSection {
  private UpstreamSection() {}

  static UpstreamSettings read(YamlValue section) {
    YamlMap upstream =
        section.map(
            "caFiles", "hosts", "denyRanges", "dnsServers", "proxy", "proxyAuth", "noProxy");

    return new UpstreamSettings(
        upstream.get("caFiles").list().stream()
            .map(YamlValue::path)
            .filter(Objects::nonNull)
            .toList(),
        hosts(upstream.get("hosts")),
        upstream.get("denyRanges").listOf(Cidr::parse),
        upstream.get("dnsServers").listOf(SocketAddresses::dnsServer),
        UpstreamProxySection.read(upstream));
  }

  private static Map<Host, List<InetAddress>> hosts(YamlValue section) {
    Map<Host, List<InetAddress>> hosts = new HashMap<>();
    section.entries().forEach((name, answers) -> addHost(hosts, name, answers));
    return hosts;
  }

  private static void addHost(Map<Host, List<InetAddress>> hosts, String name, YamlValue answers) {
    String quoted = '"' + name + '"';
    try {
      Host host = Host.parse(name);
      if (host.address() != null) {
        answers.problem(quoted + " is an address (write name: address)");
      } else if (answers.isEmptyList()) {
        answers.problem(quoted + " has no address (give it one)");
      } else if (hosts.put(host, answers.listOf(SocketAddresses::address)) != null) {
        answers.problem(quoted + " is another spelling of an earlier host (merge them)");
      }
    } catch (Refused e) {
      answers.problem(quoted + " is not a host name (" + e.detail() + ")");
    }
  }
}

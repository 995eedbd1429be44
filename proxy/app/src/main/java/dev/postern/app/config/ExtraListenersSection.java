package dev.postern.app.config;

import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.engine.server.ForwardedHeaders;
import dev.postern.engine.server.TlsListenerSettings;
import dev.postern.engine.server.TransparentSettings;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads {@code listenTls}, {@code listenForwarded} and {@code transparent}. */
final class ExtraListenersSection {
  private static final String ADDRESS_VARIABLE = "POSTERN_TRANSPARENT_ADDRESS";

  private static final Pattern HEADER = Pattern.compile("[A-Za-z][A-Za-z0-9-]*");

  private final YamlMap top;
  private final Map<InetSocketAddress, String> taken = new HashMap<>();

  ExtraListenersSection(YamlMap top, ListenSection listen) {
    this.top = top;
    taken.put(listen.proxy(), "listen");
    taken.put(listen.admin(), "admin");
  }

  @Nullable TlsListenerSettings tls() {
    if (!top.has("listenTls")) {
      return null;
    }
    YamlMap tls = top.get("listenTls").map("address", "cert", "key", "clientCa");
    return overTls("listenTls", tls, tls.get("clientCa").path(), null);
  }

  @Nullable TlsListenerSettings forwarded() {
    if (!top.has("listenForwarded")) {
      return null;
    }
    YamlMap port =
        top.get("listenForwarded").map("address", "cert", "key", "headerPrefix", "tokenHeader");
    String problem = "this is not a header's name (use letters, digits and hyphens)";
    String prefix = port.require("headerPrefix").matching(HEADER, problem);
    String token = port.require("tokenHeader").matching(HEADER, problem);
    if (!ClientsSection.isSet(top)) {
      top.get("listenForwarded")
          .problem("no client could send a token (add clients or temporaryClients)");
    }
    return overTls(
        "listenForwarded",
        port,
        null,
        prefix == null || token == null ? null : new ForwardedHeaders(prefix, token));
  }

  private @Nullable TlsListenerSettings overTls(
      String section, YamlMap port, @Nullable Path clientCa, @Nullable ForwardedHeaders forwarded) {
    InetSocketAddress address = listener(port.require("address"), section + ".address");
    Path cert = port.require("cert").path();
    Path key = port.require("key").path();
    return address == null || cert == null || key == null
        ? null
        : new TlsListenerSettings(address, cert, key, clientCa, forwarded);
  }

  TransparentSettings transparent(Map<String, String> environment) {
    YamlMap section = top.get("transparent").map("https", "http", "dns", "address");
    InetSocketAddress https = listener(section.get("https"), "transparent.https");
    InetSocketAddress http = listener(section.get("http"), "transparent.http");
    InetSocketAddress dns = listener(section.get("dns"), "transparent.dns");
    YamlValue address = section.get("address");
    List<InetAddress> answers = address.listOf(SocketAddresses::address);
    if (address.isEmptyList()) {
      address.problem("there is no address to answer with (give one)");
    } else if (dns != null && !section.has("address")) {
      answers = defaultAnswers(section.get("dns"), https, environment);
    }
    YamlValue blamed = section.has("address") ? address : section.get("dns");
    if (answers.size() > TransparentSettings.MAX_ADDRESSES) {
      blamed.problem(
          "too many addresses to answer with (give at most %d)"
              .formatted(TransparentSettings.MAX_ADDRESSES));
    }
    if (answers.stream().anyMatch(one -> one.isAnyLocalAddress() || one.isMulticastAddress())) {
      blamed.problem(
          "DNS cannot answer with a wildcard or multicast address (give the one at which"
              + " sandboxes reach Postern)");
    }
    return new TransparentSettings(https, http, dns, List.copyOf(answers));
  }

  private static List<InetAddress> defaultAnswers(
      YamlValue dns, @Nullable InetSocketAddress https, Map<String, String> environment) {
    String variable = environment.getOrDefault(ADDRESS_VARIABLE, "");
    List<InetAddress> answers = new ArrayList<>();
    if (!variable.isBlank()) {
      // With commas, as Kubernetes writes a Pod's addresses.
      for (String text : variable.split(",", -1)) {
        try {
          answers.add(SocketAddresses.address(text.strip()));
        } catch (Refused e) {
          dns.problem("$%s holds \"%s\" (%s)".formatted(ADDRESS_VARIABLE, text, e.detail()));
        }
      }
    } else if (https != null && !https.getAddress().isAnyLocalAddress()) {
      answers.add(https.getAddress());
    } else {
      dns.problem(
          "DNS has no address to answer with (set transparent.address, or $%s, to where sandboxes reach Postern)"
              .formatted(ADDRESS_VARIABLE));
    }
    return answers;
  }

  private @Nullable InetSocketAddress listener(YamlValue value, String setting) {
    InetSocketAddress address = value.parse(SocketAddresses::listener);
    if (address == null) {
      return null;
    }
    if (ListenSection.isOpenToAll(address, top)) {
      value.problem(ListenSection.OPEN_TO_ALL);
    }
    String other = address.getPort() == 0 ? null : taken.putIfAbsent(address, setting);
    if (other != null) {
      value.problem(
          "%s and %s are both on port %d (give each its own)"
              .formatted(other, setting, address.getPort()));
    }
    return address;
  }
}

package dev.postern.app.config;

import static dev.postern.core.net.Limits.DEFAULTS;
import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.Descriptors;
import dev.postern.core.net.Limits;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads {@code limits}. */
final class LimitsSection {
  /** Netty takes some timeouts as an int of milliseconds, which ends at 24 days. */
  private static final Duration LONGEST = Duration.ofDays(7);

  private LimitsSection() {}

  static Limits read(YamlValue section) {
    YamlMap limits =
        section.map(
            "connectTimeout",
            "dnsTimeout",
            "handshakeTimeout",
            "headerTimeout",
            "idleTimeout",
            "keepAliveTimeout",
            "drainTimeout",
            "askTimeout",
            "maxTargetBytes",
            "maxHeaderBytes",
            "maxStreams",
            "maxConnections",
            "maxConnectionsPerClient",
            "maxRequests",
            "maxRequestsPerClient",
            "maxBufferedBytes",
            "maxBufferedBytesPerClient",
            "maxRefusalsPerSecond",
            "maxDeniedCertificatesPerSecond",
            "maxDnsNames",
            "probeTimeout");
    TrafficLimits traffic = new TrafficLimits(limits, Descriptors.OF_PROCESS);
    return new Limits(
        timeout(limits.get("connectTimeout"), DEFAULTS.connectTimeout()),
        timeout(limits.get("dnsTimeout"), DEFAULTS.dnsTimeout()),
        timeout(limits.get("handshakeTimeout"), DEFAULTS.handshakeTimeout()),
        timeout(limits.get("headerTimeout"), DEFAULTS.headerTimeout()),
        timeout(limits.get("idleTimeout"), DEFAULTS.idleTimeout()),
        timeout(limits.get("keepAliveTimeout"), DEFAULTS.keepAliveTimeout()),
        timeout(limits.get("drainTimeout"), DEFAULTS.drainTimeout()),
        timeout(limits.get("askTimeout"), DEFAULTS.askTimeout()),
        bytes(limits.get("maxTargetBytes"), DEFAULTS.maxTargetBytes()),
        bytes(limits.get("maxHeaderBytes"), DEFAULTS.maxHeaderBytes()),
        count(limits.get("maxStreams"), DEFAULTS.maxStreams()),
        traffic.connections,
        traffic.connectionsPerClient,
        traffic.requests,
        traffic.requestsPerClient,
        memory(limits.get("maxBufferedBytes"), DEFAULTS.maxBufferedBytes()),
        memory(limits.get("maxBufferedBytesPerClient"), DEFAULTS.maxBufferedBytesPerClient()),
        count(limits.get("maxRefusalsPerSecond"), DEFAULTS.maxRefusalsPerSecond()),
        count(
            limits.get("maxDeniedCertificatesPerSecond"),
            DEFAULTS.maxDeniedCertificatesPerSecond()),
        count(limits.get("maxDnsNames"), DEFAULTS.maxDnsNames()),
        timeout(limits.get("probeTimeout"), DEFAULTS.probeTimeout()),
        List.copyOf(traffic.lowered));
  }

  private static Duration timeout(YamlValue value, Duration otherwise) {
    Duration timeout = requireNonNullElse(value.duration(), otherwise);
    if (timeout.compareTo(LONGEST) > 0) {
      value.problem("this timeout is too long (write 7d or less)");
    }
    return timeout;
  }

  private static int bytes(YamlValue value, int otherwise) {
    Long size = value.size(256, 16 << 20);
    return size == null ? otherwise : size.intValue();
  }

  private static int count(YamlValue value, int otherwise) {
    return requireNonNullElse(count(value), otherwise);
  }

  static @Nullable Integer count(YamlValue value) {
    return value.integer(1, 10_000_000);
  }

  private static long memory(YamlValue value, long otherwise) {
    return requireNonNullElse(value.size(1 << 20, Long.MAX_VALUE), otherwise);
  }
}

package dev.postern.core.net;

import java.time.Duration;
import java.util.List;

/**
 * Bounds on time and size. No timeout caps a whole request.
 *
 * @param idleTimeout silence within a request
 * @param keepAliveTimeout silence between requests
 * @param askTimeout the wait of a request for its approval
 * @param maxStreams for each HTTP/2 connection
 * @param maxBufferedBytes 0 to follow the JVM's direct memory
 * @param maxBufferedBytesPerClient 0 to follow {@code maxBufferedBytes}
 * @param lowered what to tell the operator of limits that the {@link Descriptors} do not allow
 */
public record Limits(
    Duration connectTimeout,
    Duration dnsTimeout,
    Duration handshakeTimeout,
    Duration headerTimeout,
    Duration idleTimeout,
    Duration keepAliveTimeout,
    Duration drainTimeout,
    Duration askTimeout,
    int maxTargetBytes,
    int maxHeaderBytes,
    int maxStreams,
    int maxConnections,
    int maxConnectionsPerClient,
    int maxRequests,
    int maxRequestsPerClient,
    long maxBufferedBytes,
    long maxBufferedBytesPerClient,
    int maxRefusalsPerSecond,
    int maxDeniedCertificatesPerSecond,
    int maxDnsNames,
    Duration probeTimeout,
    List<String> lowered) {

  /** In one request. A field costs a hundred bytes of heap, however short it is on the wire. */
  public static final int MAX_FIELDS = 256;

  public static final Limits DEFAULTS =
      new Limits(
          Duration.ofSeconds(10),
          Duration.ofSeconds(5),
          Duration.ofSeconds(10),
          Duration.ofSeconds(30),
          Duration.ofMinutes(10),
          Duration.ofMinutes(5),
          Duration.ofSeconds(25),
          Duration.ofMinutes(2),
          16 * 1024,
          64 * 1024,
          256,
          16_384,
          1024,
          8192,
          1024,
          0,
          0,
          1000,
          20,
          4096,
          Duration.ofSeconds(15),
          List.of());
}

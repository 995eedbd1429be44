package dev.postern.engine.server;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A port inside TLS, and the PEM files of the certificate that it shows.
 *
 * @param clientCa the CAs of client certificates; null if none is asked for
 * @param forwarded null for the proxy port
 */
public record TlsListenerSettings(
    InetSocketAddress address,
    Path cert,
    Path key,
    @Nullable Path clientCa,
    @Nullable ForwardedHeaders forwarded) {}

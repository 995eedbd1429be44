package dev.postern.engine.server;

import java.net.InetSocketAddress;
import java.nio.file.Path;

/** The proxy port inside TLS, and the PEM files of the certificate that it shows. */
public record TlsListenerSettings(InetSocketAddress address, Path cert, Path key) {}

package dev.postern.engine.tls;

import dev.postern.core.net.Host;

/**
 * What a handshake offers a sandbox: a host's certificate, and whether HTTP/2. BoringSSL's binding
 * sets the protocols for a whole context, so each offer has a leaf of its own.
 */
public record AlpnOffer(Host host, boolean http2) {}

package dev.postern.kit;

import static dev.postern.kit.Steps.inBackground;
import static dev.postern.kit.Steps.unchecked;

import java.io.IOException;
import java.net.ServerSocket;
import java.util.function.Consumer;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/** A TLS server that gives each connection to a script, and closes it when the script returns. */
public final class RawOrigin extends Site implements AutoCloseable {
  private final ServerSocket server;
  private volatile String[] protocols = {};

  RawOrigin(String host, TestCa.Identity identity, Consumer<Wire> script) {
    this(host, unchecked(() -> listen(identity)), script);
  }

  private RawOrigin(String host, ServerSocket server, Consumer<Wire> script) {
    super("https", host, server.getLocalPort());
    this.server = server;
    inBackground(
        () -> {
          while (!server.isClosed()) {
            SSLSocket socket = (SSLSocket) server.accept();
            SSLParameters parameters = socket.getSSLParameters();
            parameters.setApplicationProtocols(protocols);
            socket.setSSLParameters(parameters);
            inBackground(
                () -> {
                  try (Wire wire = new Wire(socket)) {
                    script.accept(wire);
                  }
                });
          }
        });
  }

  public RawOrigin offering(String... alpn) {
    protocols = alpn;
    return this;
  }

  private static ServerSocket listen(TestCa.Identity identity) throws Exception {
    KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
    keys.init(identity.keyStore(), TestCa.PASSWORD.toCharArray());
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(keys.getKeyManagers(), null, null);
    return tls.getServerSocketFactory().createServerSocket(0, 256, Loopback.port(0).getAddress());
  }

  @Override
  public void close() throws IOException {
    server.close();
  }
}

package dev.postern.engine.server;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.exchange.ConnectionInfo.Tunnel;
import dev.postern.engine.tls.AlpnOffer;
import dev.postern.engine.tls.LeafCertificateCache;
import dev.postern.engine.workaround.HalfCloseSslHandler;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.AbstractSniHandler;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.security.cert.CertificateExpiredException;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ends a sandbox's TLS with a leaf for the name it asked for, then starts the HTTP it chose. */
final class Interception extends AbstractSniHandler<SSLEngine> {
  private static final Logger LOG = LoggerFactory.getLogger(Interception.class);
  private static final int MAX_CLIENT_HELLO_BYTES = 32 * 1024;

  /**
   * The alerts about a certificate, as BoringSSL and the JDK name them. Over TLS 1.3 OpenSSL sends
   * its alert unencrypted, and all that shows is a record too short to decrypt.
   */
  private static final Pattern CERTIFICATE_REJECTED =
      Pattern.compile(
          "unknown_ca|(bad|unsupported)_certificate|certificate_(unknown|expired|revoked)"
              + "|decrypt_error|bad_packet_length|cipher fragment \\(2\\)",
          Pattern.CASE_INSENSITIVE);

  private final Connection connection;
  private final ConnectionInfo connectionInfo;
  private final Authority target;
  private @Nullable String serverName;

  private Interception(Connection connection, ConnectionInfo connectionInfo, Authority target) {
    super(MAX_CLIENT_HELLO_BYTES, 0); // The connection's deadline covers the whole handshake.
    this.connection = connection;
    this.connectionInfo = connectionInfo;
    this.target = target;
  }

  static void on(Connection connection, ConnectionInfo connectionInfo, Authority target) {
    Interception interception = new Interception(connection, connectionInfo, target);
    connection.channel().pipeline().addLast(interception, interception.new Handshake());
  }

  @Override
  protected Future<SSLEngine> lookup(ChannelHandlerContext ctx, @Nullable String name)
      throws Refused {
    serverName = name;
    // A name that disagrees with the CONNECT still gets its leaf, so that the refusal can be read.
    Host host = name == null ? target.host() : Host.parse(name);
    Promise<SSLEngine> engine = ctx.executor().newPromise();
    engineFor(host, ctx.alloc())
        .whenComplete(
            (made, failure) -> {
              if (failure == null) {
                engine.setSuccess(made);
              } else {
                engine.setFailure(failure);
              }
            });
    return engine;
  }

  @Override
  protected void onLookupComplete(
      ChannelHandlerContext ctx, @Nullable String name, Future<SSLEngine> engine) {
    if (!engine.isSuccess()) {
      connection.failTunnel(whyNoLeaf(engine.cause()));
    } else if (ctx.isRemoved() || !ctx.channel().isActive()) {
      ReferenceCountUtil.release(engine.getNow());
    } else {
      SslHandler tls = connection.startTls(engine.getNow());
      tls.setHandshakeTimeoutMillis(0);
      ctx.pipeline().replace(this, null, tls);
    }
  }

  private CompletableFuture<SSLEngine> engineFor(Host host, ByteBufAllocator allocator)
      throws Refused {
    LeafCertificateCache leafCache = connection.server().leafCache();
    AlpnOffer offer = new AlpnOffer(host, !connection.tunnelNeedsHttp1());
    if (connection.tunnelLooksAllowed() && host.equals(target.host())) {
      return leafCache.engine(offer, allocator);
    }
    if (!leafCache.has(offer)
        && !connection.server().quotas().takeDeniedCertificate(connectionInfo.account())) {
      Refused why =
          new Refused(Reason.OVERLOADED, "This sandbox has asked for too many denied hosts.");
      connection.failTunnel(why);
      throw why;
    }
    return leafCache.engineForRefusal(offer, allocator);
  }

  private void fail(Throwable cause) {
    LOG.debug("TLS with a client for {} failed: {}", target, cause.toString());
    connection.failTunnel(
        CERTIFICATE_REJECTED.matcher(String.valueOf(cause.getMessage())).find()
            ? new Refused(Reason.CA_NOT_TRUSTED, "The client rejected the proxy's certificate.")
            : Refused.badRequest("The TLS handshake failed."));
  }

  /** {@link LeafCertificateCache} has logged the failure. */
  private static Refused whyNoLeaf(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof CertificateExpiredException) {
        return new Refused(Reason.CA_EXPIRED, "The proxy's CA has expired.");
      }
    }
    return new Refused(Reason.INTERNAL_ERROR, "The proxy could not make a certificate.");
  }

  private final class Handshake extends ChannelInboundHandlerAdapter {
    @Override
    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
      if (!(event instanceof SslHandshakeCompletionEvent handshake)) {
        return;
      }
      if (!handshake.isSuccess()) {
        fail(handshake.cause());
        return;
      }
      Tunnel tunnel = new Tunnel(target, Scheme.HTTPS, serverName);
      ConnectionInfo inside = connectionInfo.inside(tunnel);
      HalfCloseSslHandler tls = Objects.requireNonNull(connection.tls());
      if (ApplicationProtocolNames.HTTP_2.equals(tls.applicationProtocol())) {
        tls.passAll();
        Http2Connection.on(connection, inside);
      } else {
        Http1Connection.on(connection, inside);
      }
      ctx.pipeline().remove(this);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
      fail(cause);
    }
  }
}

package dev.postern.engine.server;

import dev.postern.core.identity.Evidence;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Connect;
import dev.postern.engine.exchange.ConnectionInfo;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.socksx.v5.DefaultSocks5InitialResponse;
import io.netty.handler.codec.socksx.v5.DefaultSocks5PasswordAuthResponse;
import io.netty.handler.codec.socksx.v5.Socks5AddressDecoder;
import io.netty.handler.codec.socksx.v5.Socks5AddressType;
import io.netty.handler.codec.socksx.v5.Socks5AuthMethod;
import io.netty.handler.codec.socksx.v5.Socks5CommandRequest;
import io.netty.handler.codec.socksx.v5.Socks5CommandRequestDecoder;
import io.netty.handler.codec.socksx.v5.Socks5CommandStatus;
import io.netty.handler.codec.socksx.v5.Socks5CommandType;
import io.netty.handler.codec.socksx.v5.Socks5InitialRequest;
import io.netty.handler.codec.socksx.v5.Socks5InitialRequestDecoder;
import io.netty.handler.codec.socksx.v5.Socks5Message;
import io.netty.handler.codec.socksx.v5.Socks5PasswordAuthRequest;
import io.netty.handler.codec.socksx.v5.Socks5PasswordAuthRequestDecoder;
import io.netty.handler.codec.socksx.v5.Socks5PasswordAuthStatus;
import io.netty.handler.codec.socksx.v5.Socks5ServerEncoder;
import io.netty.util.ReferenceCountUtil;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** SOCKS5 (RFC 1928 and 1929) up to its request, which is then judged as a CONNECT is. */
final class SocksHandshake extends ChannelInboundHandlerAdapter {
  static final byte VERSION = 5;

  private final Connection connection;
  private final ChannelPipeline pipeline;
  private final ConnectionInfo connectionInfo;
  private @Nullable String password;
  private ChannelHandler decoder = new Socks5InitialRequestDecoder();
  private String address = "";
  private boolean over;

  private SocksHandshake(Connection connection, ConnectionInfo connectionInfo) {
    this.connection = connection;
    this.pipeline = connection.channel().pipeline();
    this.connectionInfo = connectionInfo;
  }

  static void on(Connection connection, ConnectionInfo connectionInfo) {
    SocksHandshake socks = new SocksHandshake(connection, connectionInfo);
    socks.pipeline.addLast(Socks5ServerEncoder.DEFAULT, socks.decoder, socks);
    connection.setDeadline(connection.limits().handshakeTimeout(), connection::drop);
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    if (over || !(message instanceof Socks5Message socks) || socks.decoderResult().isFailure()) {
      ReferenceCountUtil.release(message);
      record("The SOCKS5 handshake is malformed.");
      connection.drop();
    } else if (message instanceof Socks5InitialRequest greeting) {
      choose(ctx, greeting.authMethods());
    } else if (message instanceof Socks5PasswordAuthRequest login) {
      // Judged with the request, so that a refusal's record has the host.
      password = login.password();
      ctx.writeAndFlush(new DefaultSocks5PasswordAuthResponse(Socks5PasswordAuthStatus.SUCCESS));
      decodeWith(new Socks5CommandRequestDecoder(this::keepAddress));
    } else {
      ask((Socks5CommandRequest) message);
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext ctx) {
    record("The SOCKS5 handshake was cut short.");
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    connection.failed(cause);
  }

  private void choose(ChannelHandlerContext ctx, List<Socks5AuthMethod> offered) {
    if (offered.contains(Socks5AuthMethod.PASSWORD)) {
      ctx.writeAndFlush(new DefaultSocks5InitialResponse(Socks5AuthMethod.PASSWORD));
      decodeWith(new Socks5PasswordAuthRequestDecoder());
    } else if (offered.contains(Socks5AuthMethod.NO_AUTH)) {
      ctx.writeAndFlush(new DefaultSocks5InitialResponse(Socks5AuthMethod.NO_AUTH));
      decodeWith(new Socks5CommandRequestDecoder(this::keepAddress));
    } else {
      record("SOCKS5 is served with a password or with none.");
      ctx.writeAndFlush(new DefaultSocks5InitialResponse(Socks5AuthMethod.UNACCEPTED))
          .addListener(ChannelFutureListener.CLOSE);
    }
  }

  /** Netty's request would read a name's bytes as Latin-1, and make punycode of that. */
  private String keepAddress(Socks5AddressType type, ByteBuf in) throws Exception {
    address = Socks5AddressDecoder.DEFAULT.decodeAddress(type, in);
    return type.equals(Socks5AddressType.DOMAIN) ? "" : address;
  }

  private void ask(Socks5CommandRequest request) {
    if (!request.type().equals(Socks5CommandType.CONNECT)) {
      refuse("Of SOCKS5, only CONNECT is served.", Socks5CommandStatus.COMMAND_UNSUPPORTED);
      return;
    }
    boolean ipv6 = request.dstAddrType().equals(Socks5AddressType.IPv6);
    Authority target;
    try {
      String host = ipv6 ? "[" + address + "]" : address;
      target = Authority.parse(Host.requireAscii(host) + ":" + request.dstPort(), 0);
    } catch (Refused malformed) {
      refuse(malformed.detail(), Socks5CommandStatus.FAILURE);
      return;
    }
    over = true;
    ConnectionInfo from = connection.identify(connectionInfo, password, this::refuseAsTooMany);
    if (from == null) {
      return;
    }
    EarlyDataBuffer earlyData = new EarlyDataBuffer(connection);
    pipeline.replace(this, null, earlyData);
    pipeline.remove(decoder);
    earlyData.outlastInput();
    connection.clearDeadline();
    SocksResponder responder = new SocksResponder(connection, from, earlyData);
    Connect connect = connection.connect(from, null, target, responder);
    // Later, so that the decoder has handed on whatever came with the request.
    connection.loop().execute(connect::start);
  }

  private void decodeWith(ChannelHandler next) {
    ChannelHandler done = decoder;
    decoder = next;
    pipeline.addAfter(pipeline.context(done).name(), null, next);
    pipeline.remove(done);
  }

  private void refuse(String detail, Socks5CommandStatus status) {
    record(detail);
    SocksResponder.reply(connection, status).addListener(ChannelFutureListener.CLOSE);
  }

  private void refuseAsTooMany(ConnectionInfo from, Refused why) {
    connection.dispatcher().refuse(from, null, why, null);
    SocksResponder.reply(connection, Socks5CommandStatus.FAILURE)
        .addListener(ChannelFutureListener.CLOSE);
  }

  private void record(String detail) {
    if (!over) {
      over = true;
      Evidence shown =
          new Evidence(connection.source(), password, connectionInfo.evidence().chain());
      connection
          .dispatcher()
          .refuse(
              connectionInfo.showing(shown, connectionInfo.account()),
              null,
              Refused.badRequest(detail),
              null);
    }
  }
}

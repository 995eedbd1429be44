package dev.postern.engine.server;

import dev.postern.core.net.Authority;
import dev.postern.core.net.ClientHello;
import dev.postern.core.net.Host;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.http.ClientLeg;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import java.util.function.Consumer;

/** Answers a client that believes that it has reached the name in its hello. */
final class SniResponder extends AbstractTunnelResponder {
  SniResponder(Connection connection, ConnectionInfo connectionInfo, EarlyDataBuffer earlyData) {
    super(connection, connectionInfo, earlyData);
  }

  /** Transparent TLS, which is always for port 443. */
  static void on(Connection connection, ConnectionInfo connectionInfo) {
    connection.channel().pipeline().addLast(new Hello(connection, connectionInfo));
    connection.onDrain(connection::drop);
    connection.setDeadline(connection.limits().handshakeTimeout(), connection::drop);
  }

  @Override
  protected void sayYes() {}

  @Override
  public boolean refusesOutright(Refused why, Authority target) {
    return false;
  }

  @Override
  public void refuse(Refused why, Consumer<ClientLeg> inHttp) {
    connection.drop();
  }

  private static final class Hello extends EarlyDataBuffer {
    private final ConnectionInfo connectionInfo;
    private boolean begun;
    private boolean read;

    Hello(Connection connection, ConnectionInfo connectionInfo) {
      super(connection);
      this.connectionInfo = connectionInfo;
    }

    @Override
    protected boolean wantsMore(ByteBuf soFar) {
      if (read) {
        return false;
      }
      begun = true;
      try {
        ClientHello hello = ClientHello.read(soFar.nioBuffer());
        if (hello == null) {
          return true;
        }
        if (hello.serverName() == null) {
          throw Refused.badRequest("This port takes only TLS with a server name.");
        }
        ask(
            new Authority(
                Host.parse(Host.requireAscii(hello.serverName())), Scheme.HTTPS.defaultPort()));
      } catch (Refused why) {
        refuse(why);
        connection.drop();
      }
      return false;
    }

    @Override
    protected void handlerRemoved0(ChannelHandlerContext ctx) {
      if (begun && !read) {
        refuse(Refused.badRequest("The TLS hello was cut short."));
      }
    }

    private void ask(Authority target) {
      read = true;
      outlastInput();
      connection.clearDeadline();
      connection.onDrain(() -> {});
      SniResponder responder = new SniResponder(connection, connectionInfo, this);
      connection.connect(connectionInfo, null, target, responder).start();
    }

    private void refuse(Refused why) {
      read = true;
      connection.dispatcher().refuse(connectionInfo, null, why, null);
    }
  }
}

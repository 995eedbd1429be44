package dev.postern.server;

import dev.postern.exchange.Connect;
import dev.postern.exchange.Entrance;
import dev.postern.exchange.Malformed;
import dev.postern.http.ClientLeg;
import dev.postern.net.Authority;
import dev.postern.net.ClientHello;
import dev.postern.net.Host;
import dev.postern.net.Scheme;
import dev.postern.refusal.Reason;
import dev.postern.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import java.util.function.Consumer;

/** Transparent TLS: the client believes that it has reached port 443 of the name in its hello. */
final class SniDoor extends Door {
  private SniDoor(Connection connection, Entrance entrance, Holder holder) {
    super(connection, entrance, holder);
  }

  static void on(Connection connection, Entrance entrance) {
    connection.channel().pipeline().addLast(new Hello(connection, entrance));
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

  private static final class Hello extends Holder {
    private final Entrance entrance;
    private boolean begun;
    private boolean read;

    Hello(Connection connection, Entrance entrance) {
      super(connection);
      this.entrance = entrance;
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
          throw new Refused(Reason.BAD_REQUEST, "This port takes only TLS with a server name.");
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
        refuse(new Refused(Reason.BAD_REQUEST, "The TLS hello was cut short."));
      }
    }

    private void ask(Authority target) {
      read = true;
      connection.clearDeadline();
      connection.onDrain(() -> {});
      Connect connect = new Connect(connection.lane(), entrance, null);
      connection.tunnelFor(connect);
      connect.start(target, new SniDoor(connection, entrance, this));
    }

    private void refuse(Refused why) {
      read = true;
      Malformed.refuse(connection.lane(), entrance, null, why, null);
    }
  }
}

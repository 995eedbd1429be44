package dev.postern.engine.exchange;

import dev.postern.core.net.ClientHello;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Leg;
import dev.postern.engine.http.RawLeg;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;

/** Carries a tunnel's bytes both ways. Client bytes are buffered until the SNI has been checked. */
final class Splice {
  private final Connect connect;
  private final Direction up;
  private final Direction down;
  private long uploaded;
  private boolean helloChecked;
  private boolean moved = true;

  Splice(Connect connect, RawLeg client, RawLeg origin) {
    this.connect = connect;
    connect.permit.watch(client, origin);
    up = new Direction(client, origin, true);
    down = new Direction(origin, client, false);
  }

  void start() {
    up.from.listen(up);
    down.from.listen(down);
    down.pipe.connect(down);
  }

  long uploadedBytes() {
    return uploaded;
  }

  /** Whether any byte has passed since the last call. */
  boolean hasMoved() {
    boolean answer = moved;
    moved = false;
    return answer;
  }

  /** Flushes and closes a side whose peer ended cleanly, and resets any other. */
  void stop() {
    for (Direction direction : new Direction[] {up, down}) {
      direction.pipe.close();
      if (direction.ended) {
        direction.to.close();
      } else {
        direction.to.abort();
      }
    }
  }

  private void checkHello() {
    try {
      ClientHello hello = ClientHello.read(up.pipe.waiting().nioBuffer());
      if (hello == null && !up.pipe.hasEnded()) {
        return;
      }
      if (hello == null && up.pipe.waiting().readableBytes() > 1) {
        throw Refused.badRequest("The TLS hello was cut short.");
      }
      Host host = connect.target().host();
      String name = hello == null ? null : hello.serverName();
      if (name != null && !Host.parse(Host.requireAscii(name)).equals(host)) {
        throw new Refused(Reason.AUTHORITY_MISMATCH, "The TLS server name must be " + host + ".");
      }
      helloChecked = true;
      up.pipe.connect(up);
    } catch (Refused why) {
      connect.fail(why);
    }
  }

  private final class Direction implements Leg.Listener, Pipe.Sink {
    private final RawLeg from;
    private final RawLeg to;
    private final boolean isUp;
    private final Pipe pipe;
    private boolean ended;

    Direction(RawLeg from, RawLeg to, boolean isUp) {
      this.from = from;
      this.to = to;
      this.isUp = isUp;
      this.pipe = new Pipe(from, connect.permit);
    }

    @Override
    public void onData(ByteBuf data) {
      moved = true;
      uploaded += isUp ? data.readableBytes() : 0;
      Refused tooLarge = connect.uploadRefusal(uploaded);
      if (tooLarge != null) {
        data.release();
        connect.fail(tooLarge);
        return;
      }
      pipe.add(data);
      if (isUp && !helloChecked) {
        checkHello();
      }
    }

    @Override
    public void onEnd(HttpHeaders trailers) {
      pipe.end(trailers);
      if (isUp && !helloChecked) {
        checkHello();
      }
    }

    @Override
    public void onWritable() {
      moved = true;
      (isUp ? down : up).pipe.pump();
    }

    @Override
    public void onBroken(Refused why) {
      connect.fail(why);
    }

    @Override
    public void onGone() {
      connect.ended(ended);
    }

    @Override
    public boolean isWritable() {
      return to.isWritable();
    }

    @Override
    public void write(ByteBuf data) {
      if (isUp) {
        connect.audit.record().addBytesUp(data.readableBytes());
      } else {
        connect.audit.record().addBytesDown(data.readableBytes());
      }
      to.write(data);
    }

    @Override
    public void end(HttpHeaders trailers) {
      ended = true;
      to.end(trailers);
      if (up.ended && down.ended) {
        connect.ended(true);
      }
    }
  }
}

package dev.postern.engine.exchange;

import dev.postern.core.net.ClientHello;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.http.Leg;
import dev.postern.engine.http.RawLeg;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;

/** Carries a tunnel's bytes both ways. The client's wait until it is known whom they are for. */
final class Splice {
  /** How it ends. */
  interface Outcome {
    void ended(boolean complete);

    void fail(Refused why);
  }

  private final Host host;
  private final RequestRecord record;
  private final RequestPermit permit;
  private final Outcome outcome;
  private final Direction up;
  private final Direction down;
  private long maxUpload = Long.MAX_VALUE;
  private long uploaded;
  private boolean greeted;
  private boolean moved = true;

  Splice(
      RawLeg client,
      RawLeg origin,
      Host host,
      RequestRecord record,
      RequestPermit permit,
      Outcome outcome) {
    this.permit = permit;
    this.host = host;
    this.record = record;
    this.outcome = outcome;
    up = new Direction(client, origin, true);
    down = new Direction(origin, client, false);
  }

  void start() {
    up.from.listen(up);
    down.from.listen(down);
    down.pipe.connect(down);
  }

  void limitUpload(long bytes) {
    maxUpload = bytes;
  }

  /** Whether any byte has passed since the last call. */
  boolean hasMoved() {
    boolean answer = moved;
    moved = false;
    return answer;
  }

  /** A side that was sent a clean end gets all of it; any other is reset. */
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

  private void greet() {
    try {
      ClientHello hello = ClientHello.read(up.pipe.waiting().nioBuffer());
      if (hello == null && !up.pipe.hasEnded()) {
        return;
      }
      if (hello == null && up.pipe.waiting().readableBytes() > 1) {
        throw new Refused(Reason.BAD_REQUEST, "The TLS hello was cut short.");
      }
      String name = hello == null ? null : hello.serverName();
      if (name != null && !Host.parse(Host.requireAscii(name)).equals(host)) {
        throw new Refused(Reason.AUTHORITY_MISMATCH, "The TLS server name must be " + host + ".");
      }
      greeted = true;
      up.pipe.connect(up);
    } catch (Refused why) {
      outcome.fail(why);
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
      this.pipe = new Pipe(from, permit);
    }

    @Override
    public void onData(ByteBuf data) {
      moved = true;
      uploaded += isUp ? data.readableBytes() : 0;
      if (uploaded > maxUpload) {
        data.release();
        outcome.fail(new Refused(Reason.UPLOAD_TOO_LARGE, "The tunnel has carried all it may."));
        return;
      }
      pipe.add(data);
      if (isUp && !greeted) {
        greet();
      }
    }

    @Override
    public void onEnd(HttpHeaders trailers) {
      pipe.end(trailers);
      if (isUp && !greeted) {
        greet();
      }
    }

    @Override
    public void onWritable() {
      moved = true;
      (isUp ? down : up).pipe.pump();
    }

    @Override
    public void onBroken(Refused why) {
      outcome.fail(why);
    }

    @Override
    public void onGone() {
      outcome.ended(ended);
    }

    @Override
    public boolean isWritable() {
      return to.isWritable();
    }

    @Override
    public void write(ByteBuf data) {
      if (isUp) {
        record.addBytesUp(data.readableBytes());
      } else {
        record.addBytesDown(data.readableBytes());
      }
      to.write(data);
    }

    @Override
    public void end(HttpHeaders trailers) {
      ended = true;
      to.end(trailers);
      if (up.ended && down.ended) {
        outcome.ended(true);
      }
    }
  }
}

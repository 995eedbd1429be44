package dev.postern.engine.exchange;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.ScrubbedBody;
import dev.postern.engine.quota.RequestPermit;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Masks a body on its way to the client. It reads no more until its output has been passed on. */
final class ScrubbingSink implements Pipe.Sink {
  /** After this much work, the event loop's other clients get a turn. */
  private static final int PIECES_A_TURN = 8;

  private final ScrubbedBody body;
  private final Pipe.Sink client;
  private final RequestPermit permit;
  private final Executor loop;
  private final Runnable pump;
  private final Consumer<Refused> fail;
  private @Nullable HttpHeaders trailers;
  private int charged;
  private boolean draining;
  private boolean yielded;
  private boolean closed;

  /** {@code pump} must call {@link #drain}, and then feed this sink if it is writable. */
  ScrubbingSink(
      ScrubbedBody body,
      Pipe.Sink client,
      RequestPermit permit,
      Executor loop,
      Runnable pump,
      Consumer<Refused> fail) {
    this.body = body;
    this.client = client;
    this.permit = permit;
    this.loop = loop;
    this.pump = pump;
    this.fail = fail;
  }

  @Override
  public boolean isWritable() {
    return !body.hasMore() && client.isWritable();
  }

  @Override
  public void write(ByteBuf data) {
    body.add(data);
    drain();
  }

  @Override
  public void end(HttpHeaders last) {
    trailers = last;
    drain();
  }

  @Override
  public boolean copies() {
    return true;
  }

  @Override
  public void drain() {
    if (draining || yielded) {
      return;
    }
    draining = true;
    try {
      client.drain();
      for (int i = 0; i < PIECES_A_TURN && body.hasMore() && client.isWritable(); i++) {
        send(body.next());
        chargeDecoder();
      }
      if (body.hasMore()) {
        yieldIfWritable();
      } else if (trailers != null && !closed) {
        finish(trailers);
      }
    } catch (Refused why) {
      close();
      fail.accept(why);
    } finally {
      draining = false;
    }
  }

  void close() {
    closed = true;
    body.close();
    if (charged > 0) {
      permit.pipeHolds(-charged);
      charged = 0;
    }
  }

  private void chargeDecoder() throws Refused {
    int more = body.memoryBytes() - charged;
    if (more != 0) {
      charged += more;
      permit.chargeAtOnce(more);
    }
  }

  private void yieldIfWritable() {
    if (client.isWritable()) {
      yielded = true;
      loop.execute(
          () -> {
            yielded = false;
            pump.run();
          });
    }
  }

  private void finish(HttpHeaders last) throws Refused {
    send(body.last());
    if (!closed) {
      close();
      client.end(last);
    }
  }

  private void send(ByteBuf piece) {
    if (piece.isReadable()) {
      client.write(piece);
    } else {
      piece.release();
    }
  }
}

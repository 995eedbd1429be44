package dev.postern.engine.exchange;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.Buffers;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Passes a body through a filter, and charges what that holds. A filter may let go of a large
 * message at once, which then leaves block by block.
 */
final class FilteredSink implements Pipe.Sink {
  private final BodyFilter filter;
  private final Pipe.Sink next;
  private final Exchange exchange;
  private final Queue<ByteBuf> ready = new ArrayDeque<>(2);
  private @Nullable HttpHeaders trailers;
  private int charged;
  private boolean draining;

  private FilteredSink(BodyFilter filter, Pipe.Sink next, Exchange exchange) {
    this.filter = filter;
    this.next = next;
    this.exchange = exchange;
    exchange.onClose(this::close);
  }

  static Pipe.Sink before(Pipe.Sink next, @Nullable BodyFilter filter, Exchange exchange) {
    return filter == null ? next : new FilteredSink(filter, next, exchange);
  }

  @Override
  public boolean isWritable() {
    return ready.isEmpty() && next.isWritable();
  }

  @Override
  public void write(ByteBuf data) {
    if (exchange.isClosed()) {
      data.release();
      return;
    }
    try {
      ready.add(filter.pass(data));
      drain();
    } catch (Refused | RuntimeException failure) {
      exchange.fail(InternalErrors.refusalFor(failure));
    }
  }

  @Override
  public void end(HttpHeaders last) {
    if (exchange.isClosed()) {
      return;
    }
    try {
      ready.add(filter.end());
      trailers = last;
      drain();
    } catch (Refused | RuntimeException failure) {
      exchange.fail(InternalErrors.refusalFor(failure));
    }
  }

  @Override
  public void drain() {
    if (draining) {
      return;
    }
    draining = true;
    next.drain();
    for (ByteBuf piece; (piece = ready.peek()) != null; ) {
      if (!piece.isReadable()) {
        ready.remove().release();
      } else if (piece.readableBytes() <= Buffers.BLOCK_BYTES) {
        next.write(ready.remove());
      } else if (next.isWritable()) {
        next.write(piece.readRetainedSlice(Buffers.BLOCK_BYTES));
      } else {
        break;
      }
    }
    draining = false;
    if (exchange.isClosed()) {
      return;
    }
    charge(filter.heldBytes() + (ready.isEmpty() ? 0 : ready.element().capacity()));
    HttpHeaders last = trailers;
    if (last != null && ready.isEmpty()) {
      trailers = null;
      next.end(last);
    }
  }

  private void close() {
    ready.forEach(ByteBuf::release);
    ready.clear();
    filter.close();
    charge(0);
  }

  private void charge(int bytes) {
    int before = charged;
    charged = bytes;
    exchange.permit.pipeHolds(bytes - before);
  }
}

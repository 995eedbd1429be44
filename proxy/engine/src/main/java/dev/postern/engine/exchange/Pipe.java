package dev.postern.engine.exchange;

import dev.postern.engine.http.Buffers;
import dev.postern.engine.http.Leg;
import dev.postern.engine.quota.RequestPermit;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpHeaders;
import org.jspecify.annotations.Nullable;

/**
 * One body on its way from one leg to the other.
 *
 * <p>The source is read only while the sink is writable. What arrives regardless, or before there
 * is a sink, waits in one buffer. That bounds memory by the source's window, however finely the
 * peer slices its data.
 */
final class Pipe {
  /** Enough that a small early body never costs a pause and a resume of the socket. */
  private static final int EARLY_BYTES = 32 * 1024;

  /** A slice smaller than this is copied, or it would keep a whole read buffer alive. */
  private static final int SMALL_BYTES = 2048;

  /** What is left at a body's end need not wait for the sink, unless the body was held. */
  private static final int LAST_BYTES = 2 * Leg.WIDE_WINDOW;

  /** Where the body goes. */
  interface Sink {
    boolean isWritable();

    void write(ByteBuf data);

    void end(HttpHeaders trailers);

    /** Passes on what it holds, as far as there is room. It may be called after the end. */
    default void drain() {}

    /** Whether it copies what it is given, and so keeps no read buffer alive. */
    default boolean copies() {
      return false;
    }
  }

  private final RequestPermit permit;
  private @Nullable Leg source;
  private @Nullable Sink sink;
  private @Nullable ByteBuf waiting;
  private @Nullable HttpHeaders trailers;
  private int earlyBytes = EARLY_BYTES;
  private int counted;
  private long received;
  private boolean writing;
  private boolean sentEnd;
  private boolean closed;

  Pipe(Leg source, RequestPermit permit) {
    this.permit = permit;
    this.source = source;
  }

  /** A second sink gets the end again, which is all that a retried request has. */
  void connect(@Nullable Sink newSink) {
    sink = newSink;
    sentEnd = false;
    pump();
  }

  void add(ByteBuf data) {
    if (closed) {
      data.release();
      return;
    }
    received += data.readableBytes();
    if (received > EARLY_BYTES
        && source != null
        && source.hasNarrowWindow()
        && permit.takeWideWindow()) {
      source.widenWindow();
    }
    if (waiting == null
        && !writing
        && sink != null
        && sink.isWritable()
        && (data.readableBytes() >= SMALL_BYTES || sink.copies())) {
      waiting = data; // Not copied, since it is passed on before more can arrive.
    } else {
      if (waiting == null) {
        waiting = data.alloc().ioBuffer(data.readableBytes());
      }
      waiting = Buffers.append(waiting, data);
      data.release();
    }
    pump();
  }

  /** Reads on, while there is no sink, until this much waits. */
  void holdUpTo(int bytes) {
    earlyBytes = bytes;
    pump();
  }

  /** The buffered bytes. The pipe still owns the buffer. */
  ByteBuf waiting() {
    return waiting == null ? Unpooled.EMPTY_BUFFER : waiting;
  }

  boolean hasEnded() {
    return trailers != null;
  }

  /** The source is not touched again, so it may be released. */
  void end(HttpHeaders last) {
    source = null;
    trailers = last;
    pump();
  }

  /** Moves what can be moved. Call it when the sink becomes writable. */
  void pump() {
    Sink to = sink;
    // A write can make the sink writable again, and so call this from within.
    if (to != null && !writing) {
      writing = true;
      try {
        to.drain();
        write(to);
      } finally {
        writing = false;
      }
    }
    count();
    if (to != null && to == sink && waiting == null && trailers != null && !writing && !sentEnd) {
      sentEnd = true;
      to.end(trailers);
    }
    if (source != null) {
      source.setReading(
          sink != null
              ? sink.isWritable()
              : waiting == null || waiting.readableBytes() < earlyBytes);
    }
  }

  /** TLS copies all that it is given at once, so a held body goes block by block. */
  private void write(Sink to) {
    while (to == sink && waiting != null) {
      ByteBuf data = waiting;
      boolean large = data.readableBytes() > LAST_BYTES;
      if (!to.isWritable() && (large || trailers == null)) {
        return;
      }
      waiting = large ? data : null;
      to.write(large ? data.readRetainedSlice(Buffers.BLOCK_BYTES) : data);
    }
  }

  void close() {
    closed = true;
    source = null;
    sink = null;
    if (waiting != null) {
      waiting.release();
      waiting = null;
      count();
    }
  }

  private void count() {
    int before = counted;
    counted = waiting == null ? 0 : waiting.capacity();
    permit.pipeHolds(counted - before);
  }
}

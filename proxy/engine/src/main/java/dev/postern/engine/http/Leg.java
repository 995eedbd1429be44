package dev.postern.engine.http;

import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;

/**
 * One side of one request: to the client, or to the origin. All calls are made on one event loop,
 * and a buffer belongs to whoever it is passed to. Writes are flushed without being asked.
 *
 * <p>Back-pressure: a leg is read only while the other is writable. A leg that is told to stop may
 * still deliver what is already on its way: one read, or one HTTP/2 window.
 */
public interface Leg {
  /** What a slow client's stream can hold in memory, and what a fast one gets per round trip. */
  int WIDE_WINDOW = 1024 * 1024;

  void write(ByteBuf data);

  void end(HttpHeaders trailers);

  boolean isWritable();

  void setReading(boolean reading);

  /** The bytes that are queued to be sent. */
  int unsentBytes();

  /** Runs the action once all queued bytes have been sent or dropped. */
  default void whenSent(Runnable action) {
    action.run();
  }

  /** Whether the peer is held to a window that {@link #widenWindow} would widen. */
  default boolean hasNarrowWindow() {
    return false;
  }

  default void widenWindow() {}

  /**
   * What arrives on a leg. After a switch to WebSocket, frames are data, and a close is the end.
   */
  interface Listener {
    void onData(ByteBuf data);

    void onEnd(HttpHeaders trailers);

    void onWritable();

    /** The peer broke the protocol. Nothing more arrives. */
    void onBroken(Refused why);

    /** The peer reset the stream or closed the connection. Nothing more arrives. */
    void onGone();
  }
}

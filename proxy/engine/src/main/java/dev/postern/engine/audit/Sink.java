package dev.postern.engine.audit;

import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Where lines go. Only the writer's thread calls it, but for {@link #sync}. The defaults suit a
 * stream.
 */
interface Sink extends Closeable {
  String name();

  /** Writes some of these bytes, and says how many. If it throws, it wrote none. */
  int write(byte[] bytes, int offset, int length) throws IOException;

  default Tail tail() {
    return Tail.NONE;
  }

  /** The last record that an earlier run got into it, if that can be known. */
  default @Nullable ChainPosition lastWritten() {
    return tail().last();
  }

  /** Whether a start after a crash can go on with this sink's chain, and so sign its end. */
  default boolean canResume() {
    return false;
  }

  /** Starts afresh if someone else has moved, deleted or emptied the file, and says whether. */
  default boolean reopenIfGone() throws IOException {
    return false;
  }

  /** How many more bytes may come before a rotation is due. */
  default long room() {
    return Long.MAX_VALUE;
  }

  default void rotate() throws IOException {}

  /** Waits until the disk has all that was written before the call. */
  default void sync() throws IOException {}

  /** What is free on the disk; {@code Long.MAX_VALUE} if the log cannot fill it. */
  default long freeBytes() {
    return Long.MAX_VALUE;
  }

  /** The last records follow, and may have the room that was kept for them. */
  default void useReserve() {}

  default void dropReserve() throws IOException {}
}

package dev.postern.engine.audit;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.InUse;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/**
 * The destination of audit lines. Only the writer's thread calls it, except for {@link #sync}. The
 * defaults suit a stream.
 */
interface Sink extends Closeable {
  String name();

  /** Writes some of these bytes, and says how many. If it throws, it wrote none. */
  int write(byte[] bytes, int offset, int length) throws IOException;

  default LogTail tail() {
    return LogTail.NONE;
  }

  /** The last record that an earlier run wrote to this sink, if that can be known. */
  default @Nullable ChainPosition lastWritten() {
    return tail().last();
  }

  /** Whether a start after a crash can resume this sink's chain, and so sign its end. */
  default boolean canResume() {
    return false;
  }

  /** Reopens the file, and returns true, if another process has moved, deleted or emptied it. */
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

  /** Whether more files are kept than may be, since the oldest is too young to delete. */
  default boolean isOverfull() {
    return false;
  }

  /** Lets the final records use the disk space that was reserved for them. */
  default void useReserve() {}

  default void dropReserve() throws IOException {}

  static Sink open(AuditSettings settings) throws Misconfigured {
    Path file = settings.file();
    if (file == null || file.equals(Path.of("/dev/stdout"))) {
      return StreamSink.stdout();
    }
    try {
      if (Files.exists(file) && !Files.isRegularFile(file)) {
        return new StreamSink(file.toString(), FileChannel.open(file, StandardOpenOption.WRITE));
      }
      return new FileSink(file, settings.rotateBytes(), settings.keepFiles(), settings.keepFor());
    } catch (FileSink.Taken e) {
      throw new InUse(String.valueOf(FileProblem.of(file, "open the audit log", e).getMessage()));
    } catch (IOException e) {
      throw FileProblem.of(file, "open the audit log", e);
    }
  }
}

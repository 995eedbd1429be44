package dev.postern.engine.state;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/**
 * A file in memory: the operating system has each change at once, with no system call. A segment is
 * written out before it is mapped, since a store into a hole on a full disk would raise SIGBUS.
 */
public final class MappedFile implements Closeable {
  public static final int SEGMENT_BYTES = 256 << 10;
  private static final int MAX_SEGMENTS = 256;
  private static final int BLOCK_BYTES = 16 << 10;
  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final Path file;
  private final FileChannel channel;
  private final List<MappedByteBuffer> segments = new CopyOnWriteArrayList<>();
  private long retryAtNanos = System.nanoTime();

  MappedFile(Path file, FileChannel channel) throws IOException {
    this.file = file;
    this.channel = channel;
    try {
      do {
        mapNext();
      } while (mappedBytes() < channel.size() && segments() < MAX_SEGMENTS);
    } catch (IOException e) {
      channel.close();
      throw e;
    }
  }

  public int segments() {
    return segments.size();
  }

  public ByteBuffer segment(int index) {
    return segments.get(index);
  }

  /** Adds a segment, unless under {@code leaveFree} bytes would stay free. One thread at a time. */
  public boolean grow(long leaveFree) {
    if (segments() == MAX_SEGMENTS
        || System.nanoTime() - retryAtNanos < 0
        || Disk.freeBytes(file) - SEGMENT_BYTES < leaveFree) {
      return false;
    }
    try {
      mapNext();
      return true;
    } catch (IOException e) {
      retryAtNanos = System.nanoTime() + RETRY_NANOS;
      return false;
    }
  }

  /** Drops all segments but the first. Their buffers must not be used again. */
  public void shrink() throws IOException {
    segments.subList(1, segments()).clear();
    channel.truncate(SEGMENT_BYTES);
  }

  /** Waits until the disk has every change. */
  public void sync() throws IOException {
    try {
      segments.forEach(MappedByteBuffer::force);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  /** Writes back what is there, and zeros beyond it: a copy of the file may have holes. */
  private void mapNext() throws IOException {
    long start = mappedBytes();
    for (long at = start; at < start + SEGMENT_BYTES; ) {
      ByteBuffer block =
          ByteBuffer.allocate((int) Math.min(BLOCK_BYTES, start + SEGMENT_BYTES - at));
      boolean exists = channel.read(block, at) > 0;
      at += channel.write(exists ? block.flip() : block, at);
    }
    segments.add(channel.map(FileChannel.MapMode.READ_WRITE, start, SEGMENT_BYTES));
  }

  private long mappedBytes() {
    return (long) segments() * SEGMENT_BYTES;
  }
}

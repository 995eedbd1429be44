package dev.postern.engine.audit;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.postern.engine.state.Disk;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Disk space reserved for the final records. The file is unlinked, so nothing can delete it and no
 * crash leaves it behind.
 */
final class DiskReserve implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(DiskReserve.class);

  /** As much as the backlog holds. */
  private static final long MAX_BYTES = 4 << 20;

  private static final int STEP_BYTES = 64 << 10;

  private final Path folder;
  private @Nullable FileChannel channel;
  private long size;

  DiskReserve(Path folder) {
    this.folder = folder;
  }

  /** Grows the reserve to its full size, or to an eighth of the free space. */
  void fill() {
    if (size >= MAX_BYTES) {
      return;
    }
    // Zeros would take no room on a file system that compresses.
    byte[] noise = new byte[STEP_BYTES];
    ThreadLocalRandom.current().nextBytes(noise);
    try {
      while (size < MAX_BYTES && size * 7 < Disk.freeBytes(folder) - STEP_BYTES) {
        size += channel().write(ByteBuffer.wrap(noise), size);
      }
    } catch (IOException e) {
      LOG.debug("Cannot keep room for the last audit records in {}: {}", folder, e.toString());
    }
  }

  /** Frees one step, since another writer would take any more. False if the reserve is empty. */
  boolean freeSome() throws IOException {
    if (size == 0) {
      return false;
    }
    size = Math.max(0, size - STEP_BYTES);
    channel().truncate(size);
    return true;
  }

  @Override
  public void close() throws IOException {
    if (channel != null) {
      channel.close();
    }
  }

  private FileChannel channel() throws IOException {
    if (channel == null) {
      // On Unix this removes the name at once.
      Path file = folder.resolve(".reserve-" + UUID.randomUUID());
      channel = FileChannel.open(file, CREATE_NEW, WRITE, DELETE_ON_CLOSE);
    }
    return channel;
  }
}

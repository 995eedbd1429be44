package dev.postern.engine.audit;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Stdout, a pipe or a device. A write may block, and no chain is resumed after a crash. */
record StreamSink(String name, WritableByteChannel channel) implements Sink {
  private static final String STDOUT = "stdout";
  private static final Path STDOUT_FILE = Path.of("/dev/stdout");

  /** A pipe keeps a write this small whole, even if stderr shares it. */
  private static final int PIPE_BUF = 4096;

  /** Not {@code System.out}, which hides failures. */
  static StreamSink stdout() {
    return new StreamSink(STDOUT, new FileOutputStream(FileDescriptor.out).getChannel());
  }

  @Override
  public int write(byte[] bytes, int offset, int length) throws IOException {
    int most = Math.min(length, PIPE_BUF);
    int wholeLines = most;
    while (wholeLines > 0 && bytes[offset + wholeLines - 1] != '\n') {
      wholeLines--;
    }
    return channel.write(ByteBuffer.wrap(bytes, offset, wholeLines > 0 ? wholeLines : most));
  }

  @Override
  public @Nullable ChainPosition lastWritten() {
    try {
      return isRedirectedToFile() ? LogTail.of(STDOUT_FILE).last() : null;
    } catch (IOException e) {
      return null; // The file may be unreadable, or hold other output.
    }
  }

  @Override
  public void sync() throws IOException {
    if (isRedirectedToFile() && channel instanceof FileChannel file) {
      file.force(false);
    }
  }

  private boolean isRedirectedToFile() {
    return name.equals(STDOUT) && Files.isRegularFile(STDOUT_FILE);
  }

  @Override
  public void close() throws IOException {
    if (!name.equals(STDOUT)) {
      channel.close();
    }
  }
}

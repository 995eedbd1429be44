package dev.postern.core.git;

import dev.postern.core.refusal.Refused;
import java.nio.ByteBuffer;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;
import org.jspecify.annotations.Nullable;

/**
 * Inflates a gzipped push as far as its commands. The push is passed on as it came, so the server
 * must find the same commands. Readers of gzip differ over optional header fields, further members
 * and trailing bytes. So the commands must all lie in the first member, behind a bare header.
 */
public final class GzipCommands implements AutoCloseable {
  /** The magic number, the deflate method, and no flags. */
  private static final int BARE_HEADER = 0x1f8b0800;

  private static final int HEADER_BYTES = 10;
  private static final int FIRST_BYTES = 1024;

  /** Pays for memory before it is taken, since a few bytes can inflate to many commands. */
  public interface Budget {
    void charge(long bytes) throws Refused;
  }

  private final Inflater inflater = new Inflater(true);
  private final PushReader reader;
  private final Budget budget;
  private ByteBuffer text = ByteBuffer.allocate(0);

  public GzipCommands(PushReader reader, Budget budget) {
    this.reader = reader;
    this.budget = budget;
  }

  /** As {@link PushReader#read}, for the compressed body so far. */
  public @Nullable Push read(ByteBuffer body) throws Refused {
    if (body.remaining() < HEADER_BYTES) {
      return null;
    }
    if (body.getInt(body.position()) != BARE_HEADER) {
      throw PushReader.unreadable("it is not gzip with a bare header; send it uncompressed");
    }
    int from = HEADER_BYTES + (int) inflater.getBytesRead();
    int to = Math.min(body.remaining(), PushReader.MAX_BYTES);
    inflater.setInput(body.slice(body.position() + from, to - from));
    do {
      Push push = inflateMore();
      if (push != null) {
        return push;
      }
    } while (!text.hasRemaining());
    if (to == PushReader.MAX_BYTES) {
      throw PushReader.unreadable("its compressed commands are too long");
    }
    return null;
  }

  /** The reader refuses commands that would pass its limit, and so bounds the text. */
  private @Nullable Push inflateMore() throws Refused {
    if (!text.hasRemaining()) {
      int more = Math.max(FIRST_BYTES, text.capacity());
      budget.charge(2L * more); // As text, and again as commands.
      text = ByteBuffer.allocate(text.capacity() + more).put(text.flip());
    }
    try {
      inflater.inflate(text);
    } catch (DataFormatException e) {
      throw PushReader.unreadable("its compression is damaged");
    }
    Push push = reader.read(text.slice(0, text.position()));
    if (push == null && inflater.finished()) {
      throw PushReader.unreadable("its first gzip member ends within its commands");
    }
    return push;
  }

  @Override
  public void close() {
    inflater.end();
  }
}

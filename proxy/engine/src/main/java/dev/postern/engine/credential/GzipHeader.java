package dev.postern.engine.credential;

import io.netty.buffer.ByteBuf;
import java.util.zip.DataFormatException;

/** Skips the header of one gzip member (RFC 1952), as its bytes arrive. */
final class GzipHeader {
  private static final int FIXED_BYTES = 10;
  private static final int[] MAGIC = {0x1f, 0x8b, 8};
  private static final int CHECKSUM = 2;
  private static final int EXTRA = 4;
  private static final int NAME = 8;
  private static final int COMMENT = 16;
  private static final int RESERVED = 0xe0;

  private int read;

  /** The optional fields that are still to come. */
  private int flags;

  private int lengthBytesRead;
  private int toSkip;

  /** Says whether the header has ended. */
  boolean skip(ByteBuf in) throws DataFormatException {
    while (!isWhole() && in.isReadable()) {
      take(in.readUnsignedByte());
    }
    return isWhole();
  }

  private boolean isWhole() {
    return read == FIXED_BYTES && flags == 0 && toSkip == 0;
  }

  private void take(int next) throws DataFormatException {
    if (read < FIXED_BYTES) {
      if (read < MAGIC.length ? next != MAGIC[read] : read == 3 && (next & RESERVED) != 0) {
        throw new DataFormatException();
      }
      if (read++ == 3) {
        flags = next & (CHECKSUM | EXTRA | NAME | COMMENT);
      }
    } else if ((flags & EXTRA) != 0) {
      toSkip |= next << (Byte.SIZE * lengthBytesRead);
      flags &= ++lengthBytesRead == 2 ? ~EXTRA : -1;
    } else if (toSkip > 0) {
      toSkip--;
    } else if ((flags & (NAME | COMMENT)) != 0) {
      flags &= next == 0 ? ~Integer.lowestOneBit(flags & (NAME | COMMENT)) : -1;
    } else {
      flags = 0;
      toSkip = 1;
    }
  }
}

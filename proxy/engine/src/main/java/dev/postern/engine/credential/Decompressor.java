package dev.postern.engine.credential;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;
import org.jspecify.annotations.Nullable;

/**
 * Reads gzip or deflate, no further than there is room for. Netty's decoders push out all that
 * their input holds, and pass a stream that was cut short.
 */
final class Decompressor {
  private static final int GZIP_TRAILER_BYTES = 8;

  private enum Place {
    BEFORE,
    HEADER,
    DATA,
    TRAILER,
    AFTER
  }

  private final boolean gzip;
  private final CRC32 checksum = new CRC32();
  private GzipHeader header = new GzipHeader();
  private @Nullable Inflater inflater;
  private Place place = Place.BEFORE;
  private int memberLength;

  Decompressor(boolean gzip) {
    this.gzip = gzip;
  }

  /**
   * Fills {@code out}, unless {@code in} runs out first. What it leaves in there, it needs again.
   */
  void read(ByteBuf in, ByteBuf out) throws Refused {
    try {
      while (out.isWritable() && advance(in, out)) {
        // Each step moves on by one part of the format.
      }
    } catch (DataFormatException e) {
      throw new Refused(Reason.UPSTREAM_PROTOCOL, "The response's compression is damaged.");
    }
  }

  boolean isBetweenMembers() {
    return place == Place.BEFORE || place == Place.AFTER;
  }

  void close() {
    if (inflater != null) {
      inflater.end();
      inflater = null;
    }
  }

  private boolean advance(ByteBuf in, ByteBuf out) throws DataFormatException {
    Inflater open = inflater;
    if (open != null) {
      return inflate(open, in, out);
    }
    if (!in.isReadable()) {
      return false;
    }
    if (place == Place.TRAILER) {
      return checkTrailer(in);
    }
    if (place == Place.AFTER && !gzip) {
      throw new DataFormatException();
    }
    if (place == Place.AFTER && in.getByte(in.readerIndex()) == 0) {
      in.skipBytes(1); // Tape archives pad the last block.
      return true;
    }
    place = Place.HEADER;
    if (gzip ? !header.skip(in) : in.readableBytes() < 2) {
      return false;
    }
    inflater = new Inflater(gzip || !hasZlibHeader(in));
    place = Place.DATA;
    return true;
  }

  private boolean inflate(Inflater open, ByteBuf in, ByteBuf out) throws DataFormatException {
    ByteBuffer input = in.nioBuffer();
    int offered = input.remaining();
    open.setInput(input);
    int at = out.arrayOffset() + out.writerIndex();
    int count = open.inflate(out.array(), at, out.writableBytes());
    in.skipBytes(offered - input.remaining());
    out.writerIndex(out.writerIndex() + count);
    checksum.update(out.array(), at, count);
    memberLength += count;
    if (open.needsDictionary()) {
      throw new DataFormatException();
    }
    if (open.finished()) {
      close();
      place = gzip ? Place.TRAILER : Place.AFTER;
      return true;
    }
    return count > 0;
  }

  private boolean checkTrailer(ByteBuf in) throws DataFormatException {
    if (in.readableBytes() < GZIP_TRAILER_BYTES) {
      return false;
    }
    if (in.readUnsignedIntLE() != checksum.getValue() || in.readIntLE() != memberLength) {
      throw new DataFormatException();
    }
    checksum.reset();
    memberLength = 0;
    header = new GzipHeader();
    place = Place.AFTER;
    return true;
  }

  /** "deflate" means zlib's wrapping, but some servers leave it off. */
  private static boolean hasZlibHeader(ByteBuf in) {
    int first = in.getUnsignedShort(in.readerIndex());
    return (first & 0x8f00) == 0x0800 && first % 31 == 0;
  }
}

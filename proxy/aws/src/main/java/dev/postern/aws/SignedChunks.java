package dev.postern.aws;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.BodyFilter;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Replaces the signatures in an {@code aws-chunked} body, and changes no other byte. A chunk's
 * signature comes before its data, so one chunk at a time is held.
 */
final class SignedChunks implements BodyFilter {
  /** Each signature follows from the one before, so they must be asked for in order. */
  interface Signer {
    byte[] ofChunk(ByteBuffer data);

    byte[] ofTrailers(Map<String, String> trailers);
  }

  /** The SDKs send chunks of 64 KiB to 1 MiB. */
  private static final int MAX_CHUNK_BYTES = 8 << 20;

  private static final int MAX_HEADER_BYTES = 128;
  private static final int MAX_TRAILER_BYTES = 4096;
  private static final int SIGNATURE_BYTES = 64;
  private static final Pattern HEADER =
      Pattern.compile("(\\p{XDigit}{1,16});chunk-signature=\\p{XDigit}{64}\r\n");

  /** Some SDKs end a trailer with a bare line feed, and then an empty line. */
  private static final Pattern TRAILERS =
      Pattern.compile(
          "((?:[\\w-]++:[ -~]*+[\r\n]++){0,16}?)x-amz-trailer-signature:(\\p{XDigit}{64})[\r\n]*+");

  private final Signer signer;
  private final boolean hasTrailers;
  private ByteBuf held = Unpooled.EMPTY_BUFFER;
  private boolean sawLastChunk;

  SignedChunks(Signer signer, boolean hasTrailers) {
    this.signer = signer;
    this.hasTrailers = hasTrailers;
  }

  @Override
  public ByteBuf pass(ByteBuf data) throws Refused {
    ByteBufAllocator allocator = data.alloc();
    if (held.capacity() == 0) {
      held = allocator.ioBuffer(Math.max(1, data.readableBytes()));
    }
    held.writeBytes(data);
    data.release();
    int ready = 0;
    for (int length = signChunkAt(0); length > 0; length = signChunkAt(ready)) {
      ready += length;
    }
    if (sawLastChunk && held.writerIndex() - ready > MAX_TRAILER_BYTES) {
      throw malformed();
    }
    if (ready == 0) {
      return Unpooled.EMPTY_BUFFER;
    }
    ByteBuf signed = held;
    held =
        ready == signed.writerIndex()
            ? Unpooled.EMPTY_BUFFER
            : signed.copy(ready, signed.writerIndex() - ready);
    return signed.writerIndex(ready);
  }

  @Override
  public ByteBuf end() throws Refused {
    String rest = held.toString(ISO_8859_1);
    Matcher trailers = TRAILERS.matcher(rest);
    if (!sawLastChunk || !(hasTrailers ? trailers.matches() : rest.equals("\r\n"))) {
      throw malformed();
    }
    if (hasTrailers) {
      Map<String, String> fields = new TreeMap<>();
      for (String line : trailers.group(1).lines().filter(one -> !one.isEmpty()).toList()) {
        String[] field = line.split(":", 2);
        fields.put(field[0], field[1]);
      }
      held.setBytes(trailers.start(2), signer.ofTrailers(fields));
    }
    ByteBuf last = held;
    held = Unpooled.EMPTY_BUFFER;
    return last;
  }

  @Override
  public int heldBytes() {
    return held.capacity();
  }

  @Override
  public void close() {
    held.release();
    held = Unpooled.EMPTY_BUFFER;
  }

  /** Returns the chunk's whole length, or 0 if there is no whole chunk there. */
  private int signChunkAt(int start) throws Refused {
    int available = held.writerIndex() - start;
    int lineFeed = held.bytesBefore(start, Math.min(available, MAX_HEADER_BYTES), (byte) '\n');
    if (sawLastChunk || (lineFeed < 0 && available < MAX_HEADER_BYTES)) {
      return 0;
    }
    Matcher header = HEADER.matcher(held.toString(start, lineFeed + 1, ISO_8859_1));
    long stated = header.matches() ? Long.parseUnsignedLong(header.group(1), 16) : -1;
    if (stated < 0 || stated > MAX_CHUNK_BYTES) {
      throw malformed();
    }
    int size = (int) stated;
    int data = start + header.end();
    // What follows the last chunk's header is read at the end.
    int length = header.end() + (size == 0 ? 0 : size + 2);
    if (available < length) {
      return 0;
    }
    if (size > 0 && (held.getByte(data + size) != '\r' || held.getByte(data + size + 1) != '\n')) {
      throw malformed();
    }
    held.setBytes(data - 2 - SIGNATURE_BYTES, signer.ofChunk(held.nioBuffer(data, size)));
    sawLastChunk = size == 0;
    return length;
  }

  private static Refused malformed() {
    return Refused.badRequest("The body is not in signed aws-chunked chunks of at most 8 MiB.");
  }
}

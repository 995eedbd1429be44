package dev.postern.engine.credential;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.regex.Pattern;

/** The envelope of gRPC, gRPC-Web and Connect: a byte of flags, four of length, and a message. */
final class GrpcMessages implements Messages {
  private static final Pattern TYPES =
      Pattern.compile("(?is)application/(grpc(-web)?([+; ].*)?|connect\\+.*)");
  private static final int PREFIX_BYTES = 5;

  /** gRPC-Web's trailers and Connect's end of stream. The lowest bit would mean compression. */
  private static final int READABLE_FLAGS = 0x82;

  private final Masker masker;
  private int prefixRead;
  private long left;

  GrpcMessages(Masker masker) {
    this.masker = masker;
  }

  static boolean frame(String contentType) {
    return (contentType.regionMatches(true, 12, "grpc", 0, 4)
            || contentType.regionMatches(true, 12, "connect", 0, 7))
        && TYPES.matcher(contentType).matches();
  }

  @Override
  public void pass(ByteBuf in, ByteBuf out) throws Refused {
    while (in.isReadable()) {
      if (prefixRead < PREFIX_BYTES) {
        int next = in.readUnsignedByte();
        if (prefixRead == 0 && (next & ~READABLE_FLAGS) != 0) {
          throw new Refused(
              Reason.UPSTREAM_PROTOCOL,
              "The server sent a compressed gRPC message, which cannot be checked for the"
                  + " credential. Turn compression off in the client.");
        }
        left = prefixRead++ == 0 ? 0 : (left << Byte.SIZE) | next;
        out.writeByte(next);
      } else {
        int count = (int) Math.min(left, in.readableBytes());
        left -= count;
        masker.pass(in, count, left == 0, out);
      }
      if (prefixRead == PREFIX_BYTES && left == 0) {
        prefixRead = 0;
      }
    }
  }

  @Override
  public void end(ByteBuf out) throws Refused {
    masker.pass(Unpooled.EMPTY_BUFFER, 0, true, out);
  }
}

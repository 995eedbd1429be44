package dev.postern.protocols.override;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.BodyDecoder;
import dev.postern.engine.credential.Codings;
import dev.postern.engine.quota.RequestPermit;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.List;

/** Scans the text of a compressed body. The body itself passes as it came. */
final class CompressedScan {
  private static final int PIECE_BYTES = 32 * 1024;

  /** A few bytes can inflate to gigabytes, so the text may outgrow them only so far. */
  private static final int FREE_BYTES = 1 << 20;

  private static final int MAX_RATIO = 100;

  private final BodyDecoder decoder;
  private final List<BodyScanner> scanners;
  private final RequestPermit permit;
  private ByteBuf input = Unpooled.EMPTY_BUFFER;
  private long room = FREE_BYTES;
  private int charged;

  CompressedScan(List<String> codings, List<BodyScanner> scanners, RequestPermit permit)
      throws Refused {
    if (!Codings.areReadable(codings)) {
      throw BodyScanner.unreadable("its Content-Encoding is not one of gzip, deflate, br and zstd");
    }
    this.decoder = Codings.decoder(codings.get(0));
    this.scanners = scanners;
    this.permit = permit;
  }

  void scan(ByteBuf more) throws Refused {
    room += (long) MAX_RATIO * more.readableBytes();
    input = Unpooled.buffer().writeBytes(input).writeBytes(more.duplicate());
    ByteBuf text = Unpooled.buffer(PIECE_BYTES, PIECE_BYTES);
    for (boolean hasMore = true; hasMore; ) {
      hasMore = decode(text.clear());
      int grown = decoder.memoryBytes() - charged;
      charged += grown;
      permit.chargeAtOnce(grown);
      room -= text.readableBytes();
      if (room < 0) {
        throw BodyScanner.unreadable("it inflates more than a hundredfold. Send it uncompressed");
      }
      BodyScanner.scan(scanners, text);
    }
  }

  void end() throws Refused {
    for (BodyScanner scanner : scanners) {
      scanner.end();
    }
  }

  void close() {
    decoder.close();
    permit.pipeHolds(-charged);
  }

  private boolean decode(ByteBuf text) throws Refused {
    try {
      return decoder.read(input, text);
    } catch (Refused damaged) {
      throw BodyScanner.unreadable("its compression is damaged");
    }
  }
}

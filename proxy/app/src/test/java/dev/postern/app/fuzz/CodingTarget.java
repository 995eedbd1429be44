package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.orNull;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.aayushatharva.brotli4j.Brotli4jLoader;
import com.aayushatharva.brotli4j.decoder.BrotliInputStream;
import com.aayushatharva.brotli4j.encoder.Encoder;
import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdInputStream;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.BodyDecoder;
import dev.postern.engine.credential.Codings;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Input: a body, tried as Brotli and as zstd. It is also compressed with each, and read back. */
public final class CodingTarget {
  /** A few bytes can stand for gigabytes, so no more is read. */
  private static final int MAX_TEXT = 1 << 16;

  static {
    Brotli4jLoader.ensureAvailability();
  }

  private CodingTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    if (input.length == 0) {
      return;
    }
    String text = new String(input, ISO_8859_1);
    byte[] brotli = Encoder.compress(input, new Encoder.Parameters().setQuality(1));
    same(decoded("br", brotli), text, "what Brotli compresses is read");
    same(decoded("zstd", Zstd.compress(input, 1)), text, "what zstd compresses is read");

    for (String coding : List.of("br", "zstd")) {
      String out = decoded(coding, input);
      if (out != null) {
        InputStream bytes = new ByteArrayInputStream(input);
        try (InputStream client =
            coding.equals("br") ? new BrotliInputStream(bytes) : new ZstdInputStream(bytes)) {
          same(
              out,
              new String(client.readAllBytes(), ISO_8859_1),
              "the text is all that a client reads");
        }
      }
    }
  }

  /** Null if the body is refused, unfinished or too long. */
  private static @Nullable String decoded(String coding, byte[] body) {
    String whole = orNull(() -> inPieces(coding, body, body.length, MAX_TEXT));
    same(
        orNull(() -> inPieces(coding, body, 1 + body.length / 30, 61)),
        whole,
        "any split and any room give the same");
    return whole;
  }

  private static @Nullable String inPieces(String coding, byte[] body, int piece, int room)
      throws Refused {
    BodyDecoder decoder = Codings.decoder(coding);
    ByteBuf in = Unpooled.wrappedBuffer(body).writerIndex(0);
    ByteBuf out = Unpooled.wrappedBuffer(new byte[room]);
    StringBuilder text = new StringBuilder();
    try {
      while (in.isWritable()) {
        in.writerIndex(Math.min(body.length, in.writerIndex() + piece));
        for (boolean more = true; more; ) {
          more = decoder.read(in, out.clear());
          if (text.append(out.toString(ISO_8859_1)).length() > MAX_TEXT) {
            return null;
          }
        }
      }
      return decoder.isComplete() ? text.toString() : null;
    } finally {
      decoder.close();
    }
  }
}

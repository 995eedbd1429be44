package dev.postern.aws;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class SignedChunksTest {
  private static final String SEED = "1318";

  /** Its signatures show what was signed, and in which order. */
  private static final class Counting implements SignedChunks.Signer {
    int calls;

    @Override
    public byte[] ofChunk(ByteBuffer data) {
      return signature(calls++, ISO_8859_1.decode(data).toString()).getBytes(ISO_8859_1);
    }

    @Override
    public byte[] ofTrailers(Map<String, String> trailers) {
      return signature(calls++, trailers.toString()).getBytes(ISO_8859_1);
    }
  }

  private static String signature(int index, String signed) {
    return "%032x%032x".formatted(index, signed.hashCode());
  }

  private static String body(List<String> chunks, String trailerEnd, boolean real) {
    StringBuilder body = new StringBuilder();
    int index = 0;
    for (String data : Stream.concat(chunks.stream(), Stream.of("")).toList()) {
      body.append(
          "%x;chunk-signature=%s\r\n"
              .formatted(data.length(), real ? signature(index++, data) : "f".repeat(64)));
      body.append(data).append(data.isEmpty() ? "" : "\r\n");
    }
    if (!trailerEnd.isEmpty()) {
      body.append("x-amz-checksum-crc32:AAAA==")
          .append(trailerEnd)
          .append("x-amz-trailer-signature:");
      body.append(real ? signature(index, "{x-amz-checksum-crc32=AAAA==}") : "f".repeat(64))
          .append("\r\n");
    }
    return body + "\r\n";
  }

  private static String filtered(String body, boolean hasTrailers, int step) throws Refused {
    SignedChunks filter = new SignedChunks(new Counting(), hasTrailers);
    StringBuilder out = new StringBuilder();
    try {
      for (int at = 0; at < body.length(); at += step) {
        ByteBuf piece = ByteBufAllocator.DEFAULT.buffer();
        piece.writeCharSequence(body.substring(at, Math.min(body.length(), at + step)), ISO_8859_1);
        out.append(text(filter.pass(piece)));
      }
      return out + text(filter.end());
    } finally {
      filter.close();
    }
  }

  private static String text(ByteBuf bytes) {
    String text = bytes.toString(ISO_8859_1);
    bytes.release();
    return text;
  }

  @Provide
  Arbitrary<List<String>> chunks() {
    return Arbitraries.strings().withChars("0a;\r\n\u00ff").ofMinLength(1).list().ofMaxSize(5);
  }

  @Provide
  Arbitrary<String> trailerEnds() {
    return Arbitraries.of("", "\r\n", "\n\r\n");
  }

  @Property(seed = SEED, tries = 300)
  void onlyTheSignaturesChangeHoweverTheBodyIsCut(
      @ForAll("chunks") List<String> chunks,
      @ForAll("trailerEnds") String trailerEnd,
      @ForAll @IntRange(min = 1, max = 700) int step)
      throws Refused {
    assertThat(filtered(body(chunks, trailerEnd, false), !trailerEnd.isEmpty(), step))
        .isEqualTo(body(chunks, trailerEnd, true));
  }

  @Property(seed = SEED, tries = 300)
  void aBodyThatIsCutShortOrRunsOnIsRefused(
      @ForAll("chunks") List<String> chunks, @ForAll @IntRange(max = 100_000) int cut) {
    String body = body(chunks, "", false);

    for (String bad : List.of(body.substring(0, cut % body.length()), body + "x", "x" + body)) {
      assertThatThrownBy(() -> filtered(bad, false, 50)).isInstanceOf(Refused.class);
    }
  }

  @Test
  void aThousandTrailersAreRefused() {
    String signature = "f".repeat(64) + "\r\n";
    String body =
        "0;chunk-signature=%s%sx-amz-trailer-signature:%1$s\r\n"
            .formatted(signature, "a:\n".repeat(1330));

    assertThatThrownBy(() -> filtered(body, true, 5000)).isInstanceOf(Refused.class);
  }

  @Test
  void nothingIsHeldWithoutBound() {
    String signature = ";chunk-signature=" + "f".repeat(64) + "\r\n";
    for (String start :
        List.of(
            "800001" + signature,
            "ffffffffffffffff" + signature,
            "0".repeat(200),
            "0" + signature + "a".repeat(5000))) {
      SignedChunks filter = new SignedChunks(new Counting(), true);
      assertThatThrownBy(() -> filter.pass(Unpooled.copiedBuffer(start, ISO_8859_1)))
          .isInstanceOf(Refused.class);
      filter.close();
    }
  }
}

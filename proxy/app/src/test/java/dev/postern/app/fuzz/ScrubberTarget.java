package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.orNull;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.ScrubbedBody;
import dev.postern.engine.credential.Scrubbers;
import dev.postern.engine.http.ResponseHead;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/** Input: a digit for the kind of response, a byte for the size of its pieces, and its body. */
public final class ScrubberTarget {

  private static final Scrubbers HOST = new Scrubbers(MaskModel.SECRET);

  /** A gzip header's own checksum, which the JDK checks and the scrubber skips. */
  private static final Pattern HEADER_CHECKSUM =
      Pattern.compile(
          "\\x1f\\x8b\\x08[\\x02\\x03\\x06\\x07\\x0a\\x0b\\x0e\\x0f\\x12\\x13\\x16\\x17\\x1a\\x1b\\x1e\\x1f]");

  private ScrubberTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    if (input.length < 3) {
      return;
    }
    int piece = 1 + Byte.toUnsignedInt(input[1]);
    byte[] body = Arrays.copyOfRange(input, 2, input.length);
    String text = new String(body, ISO_8859_1);
    switch (input[0] & 7) {
      case 0 ->
          same(
              scrub(200, "Content-Length", "" + body.length, body, piece),
              MaskModel.plain(text),
              "only echoes change");
      case 1 -> {
        String out = scrub(200, "Content-Type", "application/grpc", body, piece);
        check(
            out == null || out.equals(MaskModel.grpc(text)), "only echoes in gRPC messages change");
      }
      case 2 -> {
        String out = scrub(101, "Upgrade", "websocket", body, piece);
        check(
            out == null || out.startsWith(MaskModel.webSocket(text)),
            "only echoes in WebSocket messages change");
      }
      case 3 -> {
        String out = scrub(200, "Content-Encoding", "gzip", body, piece);
        if (out != null && !HEADER_CHECKSUM.matcher(text).find()) {
          try (var jdk = new GZIPInputStream(new ByteArrayInputStream(body))) {
            same(
                out,
                MaskModel.plain(new String(jdk.readAllBytes(), ISO_8859_1)),
                "gzip reads as in the JDK");
          }
        }
      }
      case 4 -> {
        String out = scrub(200, "Content-Encoding", "deflate", body, piece);
        check(out == null || !MaskModel.hasEcho(out), "no echo is left");
      }
      default -> {
        boolean gzip = (input[0] & 1) == 1;
        var packed = new ByteArrayOutputStream();
        try (OutputStream jdk =
            gzip ? new GZIPOutputStream(packed) : new DeflaterOutputStream(packed)) {
          jdk.write(body);
        }
        same(
            scrub(200, "Content-Encoding", gzip ? "gzip" : "deflate", packed.toByteArray(), piece),
            MaskModel.plain(text),
            "what the JDK compresses is read");
      }
    }
  }

  /** A plain body that comes in one piece. */
  static String whole(String text) {
    byte[] bytes = text.getBytes(ISO_8859_1);
    return orNull(() -> inPieces(head(200, "Server", "a"), bytes, bytes.length));
  }

  /** Null if the response is refused. */
  private static @Nullable String scrub(
      int status, String header, String value, byte[] body, int piece) {
    String whole = orNull(() -> inPieces(head(status, header, value), body, body.length));
    same(
        orNull(() -> inPieces(head(status, header, value), body, piece)),
        whole,
        "any split gives the same");
    return whole;
  }

  private static ResponseHead head(int status, String header, String value) {
    // Always with a type: Jazzer's hook on String.regionMatches throws on a short text.
    return new ResponseHead(
        HttpResponseStatus.valueOf(status),
        new DefaultHttpHeaders().set("Content-Type", "application/octet-stream").set(header, value),
        header.equals("Content-Length")
            ? ResponseHead.Framing.LENGTH
            : ResponseHead.Framing.MARKED);
  }

  private static String inPieces(ResponseHead head, byte[] bytes, int piece) throws Refused {
    ScrubbedBody body = HOST.ofOrdinaryRequest().response(head).body();
    StringBuilder out = new StringBuilder();
    try {
      for (int at = 0; at < bytes.length; at += piece) {
        body.add(Unpooled.wrappedBuffer(bytes, at, Math.min(piece, bytes.length - at)));
        while (body.hasMore()) {
          drain(body.next(), out);
        }
      }
      drain(body.last(), out);
      return out.toString();
    } finally {
      body.close();
    }
  }

  private static void drain(ByteBuf piece, StringBuilder out) {
    out.append(piece.toString(ISO_8859_1));
    piece.release();
  }
}

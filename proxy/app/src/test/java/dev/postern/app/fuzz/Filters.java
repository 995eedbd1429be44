package dev.postern.app.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.BodyFilter;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import org.jspecify.annotations.Nullable;

/** Puts a body through a filter, one char a byte. */
final class Filters {
  private Filters() {}

  /** What comes out when it goes in pieces of this size, or null if it is refused. */
  static @Nullable String through(BodyFilter filter, String body, int piece) {
    StringBuilder out = new StringBuilder();
    try {
      for (int at = 0; at < body.length(); at += piece) {
        String part = body.substring(at, Math.min(at + piece, body.length()));
        out.append(text(filter.pass(Unpooled.wrappedBuffer(part.getBytes(ISO_8859_1)))));
      }
      return out + text(filter.end());
    } catch (Refused refused) {
      return null;
    } finally {
      filter.close();
    }
  }

  static String text(ByteBuf bytes) {
    String text = bytes.toString(ISO_8859_1);
    bytes.release();
    return text;
  }
}

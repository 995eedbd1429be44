package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.orNull;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.server.ServerReaders;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpRequest;
import java.util.regex.Pattern;

/** Input: the first bytes of a stream to an address. They are also tried as the SNI of a hello. */
public final class NameTarget {
  private static final Pattern FOLDED_LINE = Pattern.compile("\n[ \t]");

  private NameTarget() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String text = new String(input, ISO_8859_1);
    Object found = find(input, input.length);
    same(find(input, 1 + input.length / 64), found, "any split finds the same");
    // Netty joins a folded line to the one before. The real parser then refuses the other host.
    HttpRequest request = FOLDED_LINE.matcher(text).find() ? null : Requests.head(text);
    if (found instanceof Host && request != null && request.headers().contains("Host")) {
      same(found, nameIn(request.headers().get("Host")), "the name is Netty's first Host");
    }
    check(!(found instanceof Host host) || host.address() == null, "an address is no name");

    byte[] hello = helloFor(input);
    same(find(hello, 1 + hello.length / 8), nameIn(text), "the name is the SNI");
  }

  private static Object find(byte[] stream, int piece) {
    ServerReaders reader = new ServerReaders();
    try {
      for (int at = 0; at < stream.length; at += piece) {
        Host host =
            reader.findName(Unpooled.wrappedBuffer(stream, 0, Math.min(at + piece, stream.length)));
        if (host != null) {
          return host;
        }
      }
      return "unfinished";
    } catch (Refused refused) {
      return "refused";
    }
  }

  private static Object nameIn(String sent) {
    Host host = Host.isAscii(sent) ? orNull(() -> Authority.parse(sent, 1).host()) : null;
    return host == null || host.address() != null ? "refused" : host;
  }

  private static byte[] helloFor(byte[] name) {
    int size = name.length;
    return ByteBufUtil.getBytes(
        Unpooled.buffer()
            .writeMedium(0x160301)
            .writeShort(size + 53)
            .writeByte(1)
            .writeMedium(size + 49)
            .writeZero(38) // The version and the random; no session, suites or compression.
            .writeShort(size + 9)
            .writeShort(0)
            .writeShort(size + 5)
            .writeShort(size + 3)
            .writeByte(0)
            .writeShort(size)
            .writeBytes(name));
  }
}

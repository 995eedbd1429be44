package dev.postern.engine.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.Authority;
import dev.postern.core.net.ClientHello;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * Finds the name that a stream is meant for: its SNI, or its first {@code Host}. It only looks
 * ahead. The real parsers read the same bytes later, and refuse what names another host.
 */
final class NameSearch {
  private static final String HOST = "host:";

  private int lineStart;
  private int searched;

  static Refused noName() {
    return Refused.badRequest("A connection to an address needs an SNI or a Host with a name.");
  }

  /** Given all of the stream so far. Null until there is enough of it. */
  @Nullable Host find(ByteBuf soFar) throws Refused {
    ClientHello hello = ClientHello.read(soFar.nioBuffer());
    if (hello == null) {
      return null;
    }
    if (!hello.isTls()) {
      return hostHeader(soFar.slice());
    }
    return requireName(hello.serverName());
  }

  private @Nullable Host hostHeader(ByteBuf head) throws Refused {
    for (int end = nextLineEnd(head); end >= 0; end = nextLineEnd(head)) {
      String line = head.toString(lineStart, end - lineStart, ISO_8859_1).strip();
      lineStart = end + 1;
      if (line.regionMatches(true, 0, HOST, 0, HOST.length())) {
        return requireName(line.substring(HOST.length()).strip());
      }
      if (line.isEmpty()) {
        throw noName();
      }
    }
    if (searched > ClientHello.MAX_BYTES) {
      throw noName();
    }
    return null;
  }

  private int nextLineEnd(ByteBuf head) {
    int end = head.indexOf(searched, head.writerIndex(), (byte) '\n');
    searched = end < 0 ? head.writerIndex() : end + 1;
    return end;
  }

  private static Host requireName(@Nullable String sent) throws Refused {
    Host host = sent == null ? null : Authority.parse(Host.requireAscii(sent), 1).host();
    if (host == null || host.address() != null) {
      throw noName();
    }
    return host;
  }
}

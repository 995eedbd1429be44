package dev.postern.engine.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.Authority;
import dev.postern.core.net.ClientHello;
import dev.postern.core.net.Host;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Finds the name that a connection to an address is meant for: its SNI, or its first {@code Host}.
 * It only looks ahead. The real parsers read the same bytes later, and refuse what names another.
 */
final class NameReader extends EarlyDataBuffer {
  private static final String HOST = "host:";

  private final CompletableFuture<Host> name = new CompletableFuture<>();
  private int lineStart;
  private int searched;

  NameReader(Connection connection) {
    super(connection);
  }

  /** Never completes if there is no name: the connection is then recorded and closed. */
  CompletableFuture<Host> name() {
    return name;
  }

  @Override
  protected boolean wantsMore(ByteBuf soFar) {
    if (name.isDone()) {
      return false;
    }
    try {
      ClientHello hello = ClientHello.read(soFar.nioBuffer());
      Host host = hello == null ? null : hello.isTls() ? serverName(hello) : hostHeader(soFar);
      if (host == null) {
        return true;
      }
      connection.clearDeadline();
      outlastInput();
      name.complete(host);
    } catch (Refused why) {
      connection.failTunnel(why);
    }
    return false;
  }

  static Refused noName() {
    return Refused.badRequest("A connection to an address needs an SNI or a Host with a name.");
  }

  private static Host serverName(ClientHello hello) throws Refused {
    if (hello.serverName() == null) {
      throw noName();
    }
    return requireName(Host.parse(Host.requireAscii(hello.serverName())));
  }

  /** Null while more is needed. */
  private @Nullable Host hostHeader(ByteBuf soFar) throws Refused {
    ByteBuf head = soFar.slice();
    for (int end = nextLineEnd(head); end >= 0; end = nextLineEnd(head)) {
      String line = head.toString(lineStart, end - lineStart, ISO_8859_1).strip();
      lineStart = end + 1;
      if (line.regionMatches(true, 0, HOST, 0, HOST.length())) {
        String value = Host.requireAscii(line.substring(HOST.length()).strip());
        return requireName(Authority.parse(value, Scheme.HTTP.defaultPort()).host());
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

  private static Host requireName(Host host) throws Refused {
    if (host.address() != null) {
      throw noName();
    }
    return host;
  }
}

package dev.postern.core.net;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Refused;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What the first bytes of a stream say of TLS. Netty's reader takes a malformed hello for one with
 * no name, and the first of two names; where nothing else will read the stream, both must refuse.
 */
public record ClientHello(boolean isTls, @Nullable String serverName) {
  public static final int MAX_BYTES = 32 * 1024;

  /** All are read again whenever more arrives. A real hello has one, or a few. */
  private static final int MAX_RECORDS = 512;

  private static final int ALERT = 21;
  private static final int HANDSHAKE = 22;
  private static final int RECORD_HEADER = 5;
  private static final int MESSAGE_HEADER = 4;
  private static final int VERSION_AND_RANDOM = 34;

  /** Given all of the stream so far. Null until there is enough of it. */
  public static @Nullable ClientHello read(ByteBuffer start) throws Refused {
    ByteBuffer stream = start.slice();
    if (!stream.hasRemaining()) {
      return null;
    }
    if (!mayBeTls(stream)) {
      return new ClientHello(false, null);
    }
    ByteBuffer message = ByteBuffer.allocate(stream.remaining());
    for (int records = 1; stream.remaining() > RECORD_HEADER; records++) {
      int length = Short.toUnsignedInt(stream.getShort(stream.position() + 3));
      if (stream.get(stream.position()) != HANDSHAKE || length == 0 || records > MAX_RECORDS) {
        throw malformed();
      }
      if (stream.remaining() < RECORD_HEADER + length) {
        break;
      }
      int from = stream.position() + RECORD_HEADER;
      message.put(message.position(), stream, from, length).position(message.position() + length);
      stream.position(from + length);
      int size = message.position() < MESSAGE_HEADER ? MAX_BYTES : message.getInt(0) & 0xffffff;
      if (message.position() >= MESSAGE_HEADER + size) {
        return parse(message.get(0), message.slice(MESSAGE_HEADER, size));
      }
    }
    if (stream.limit() >= MAX_BYTES) {
      throw malformed();
    }
    return null;
  }

  /** Go's server takes any record version below 0x1000, so an odd one must not hide a hello. */
  private static boolean mayBeTls(ByteBuffer stream) {
    int type = stream.get(0);
    if (stream.remaining() == 1 || stream.get(1) == 3) {
      return type >= 20 && type <= 24;
    }
    // 1 starts a hello or a warning. Other protocols begin with a length, which may look like the
    // rest.
    return (type == HANDSHAKE || type == ALERT)
        && Byte.toUnsignedInt(stream.get(1)) < 0x10
        && (stream.remaining() <= RECORD_HEADER || stream.get(RECORD_HEADER) == 1);
  }

  private static ClientHello parse(int type, ByteBuffer hello) throws Refused {
    if (type != 1) {
      throw malformed();
    }
    try {
      take(hello, VERSION_AND_RANDOM);
      take(hello, Byte.toUnsignedInt(hello.get())); // Session.
      vector(hello); // Cipher suites.
      take(hello, Byte.toUnsignedInt(hello.get())); // Compression.
      ByteBuffer extensions = hello.hasRemaining() ? vector(hello) : hello;
      String name = null;
      while (extensions.hasRemaining()) {
        boolean isName = extensions.getShort() == 0;
        ByteBuffer extension = vector(extensions);
        if (isName && name != null) {
          throw malformed();
        }
        name = isName ? onlyName(vector(extension)) : name;
      }
      return new ClientHello(true, name);
    } catch (BufferUnderflowException e) {
      throw malformed();
    }
  }

  private static String onlyName(ByteBuffer names) throws Refused {
    boolean isHostName = names.get() == 0;
    String name = ISO_8859_1.decode(vector(names)).toString();
    if (!isHostName || names.hasRemaining()) {
      throw malformed();
    }
    return name;
  }

  private static ByteBuffer vector(ByteBuffer from) {
    return take(from, Short.toUnsignedInt(from.getShort()));
  }

  private static ByteBuffer take(ByteBuffer from, int length) {
    if (length > from.remaining()) {
      throw new BufferUnderflowException();
    }
    ByteBuffer part = from.slice(from.position(), length);
    from.position(from.position() + length);
    return part;
  }

  private static Refused malformed() {
    return Refused.badRequest("The TLS hello is malformed.");
  }
}

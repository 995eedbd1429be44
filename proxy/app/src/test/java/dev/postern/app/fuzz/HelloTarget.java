package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.ClientHello;
import dev.postern.core.refusal.Refused;
import java.nio.ByteBuffer;

/** Input: the first bytes of a stream. They are also tried as a hello inside correct records. */
public final class HelloTarget {
  /** A hello in more is refused. */
  private static final int MAX_RECORDS = 512;

  private HelloTarget() {}

  public static void fuzzerTestOneInput(byte[] input) {
    Object whole = read(input, input.length);
    for (int end = 0; end < input.length; end += 1 + end / 16) {
      Object early = read(input, end);
      check(early.equals("unfinished") || early.equals(whole), "more bytes change no answer");
    }
    byte[] message =
        ByteBuffer.allocate(4 + input.length).putInt((1 << 24) | input.length).put(input).array();
    Object inOne = inRecords(message, message.length);
    check(!inOne.equals("unfinished"), "a whole hello gets an answer");
    int smallest = Math.max(3, (message.length + MAX_RECORDS - 1) / MAX_RECORDS);
    same(inRecords(message, smallest), inOne, "any split into records reads alike");
    if (inOne instanceof ClientHello hello && hello.serverName() != null) {
      String name = hello.serverName();
      check(
          new String(input, ISO_8859_1)
              .contains("\0" + (char) (name.length() >> 8) + (char) (name.length() & 0xff) + name),
          "the name is a host_name entry of the hello");
    }
  }

  private static Object inRecords(byte[] message, int size) {
    ByteBuffer stream = ByteBuffer.allocate(6 * message.length);
    for (int at = 0; at < message.length; at += size) {
      int length = Math.min(size, message.length - at);
      stream.put(new byte[] {22, 3, 1}).putShort((short) length).put(message, at, length);
    }
    return read(stream.array(), stream.position());
  }

  private static Object read(byte[] stream, int length) {
    try {
      ClientHello hello = ClientHello.read(ByteBuffer.wrap(stream, 0, length));
      return hello == null ? "unfinished" : hello;
    } catch (Refused refused) {
      return "refused";
    }
  }
}

package dev.postern.engine.credential;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.Arrays;
import java.util.BitSet;

/**
 * Masks a stream, however it is cut into pieces.
 *
 * <p>The bytes since the last line break are held back, up to the search's reach, whether or not
 * they resemble the secret. Otherwise their timing would confirm a client's guess.
 */
final class Masker implements SecretIndex.Matches {
  private static final byte[] NOTHING = {};
  private static final int STEP_BYTES = 32 * 1024;

  private static final FastThreadLocal<byte[]> SCRATCH =
      new FastThreadLocal<>() {
        @Override
        protected byte[] initialValue() {
          return new byte[2 * STEP_BYTES];
        }
      };

  private final EchoSearch search;
  private final Runnable onEcho;
  private final boolean mayAlter;
  private final BitSet marked = new BitSet(0);

  /** The end of the stream so far, unmasked. Its first {@code sent} bytes have gone out already. */
  private byte[] window = NOTHING;

  private int windowLength;
  private int sent;
  private boolean inEcho;
  private boolean unmaskable;

  /** Without {@code mayAlter}, a secret ends the stream instead. */
  Masker(EchoSearch search, Runnable onEcho, boolean mayAlter) {
    this.search = search;
    this.onEcho = onEcho;
    this.mayAlter = mayAlter;
  }

  /** Reads {@code count} bytes, and writes what may go. {@code last} ends a body or a message. */
  void pass(ByteBuf in, int count, boolean last, ByteBuf out) throws Refused {
    int left = count;
    do {
      int step = Math.min(left, STEP_BYTES);
      left -= step;
      step(in, step, last && left == 0, out);
    } while (left > 0);
  }

  private void step(ByteBuf in, int count, boolean last, ByteBuf out) throws Refused {
    int length = windowLength + count;
    byte[] text = scratch(length + Words.SLACK);
    System.arraycopy(window, 0, text, 0, windowLength);
    in.readBytes(text, windowLength, count);

    int lineStart = last ? length : lastLineStart(text, length);
    int start = sent;
    int end = Math.max(Math.max(start, lineStart), length - search.reach());
    marked.clear();
    if (end > start) {
      search.find(text, length, this);
    }
    if (unmaskable) {
      onEcho.run();
      throw mayAlter ? tooShortToMask() : compressed();
    }

    int keepFrom = Math.max(lineStart, end - search.reach());
    windowLength = length - keepFrom;
    if (windowLength > window.length) {
      window = new byte[2 * search.reach()];
    }
    System.arraycopy(text, keepFrom, window, 0, windowLength);
    sent = end - keepFrom;

    mask(text, start, end);
    inEcho &= !last;
    out.writeBytes(text, start, end - start);
  }

  @Override
  public void found(int start, int end, boolean ambiguous) {
    unmaskable |= ambiguous || !mayAlter;
    marked.set(start, end);
  }

  private void mask(byte[] text, int start, int end) {
    for (int at = marked.nextSetBit(start); at >= 0 && at < end; at = marked.nextSetBit(at + 1)) {
      if (at == start ? !inEcho : !marked.get(at - 1)) {
        onEcho.run();
      }
      // NULs and line breaks stay, so UTF-16 stays UTF-16 and lines stay lines.
      if (text[at] != 0 && text[at] != '\n' && text[at] != '\r') {
        text[at] = '*';
      }
    }
    inEcho = end > start ? marked.get(end - 1) : inEcho;
  }

  /** An echoed secret cannot span a line break, except in wrapped Base64. */
  private int lastLineStart(byte[] text, int length) {
    for (int at = length - 1; at >= Math.max(windowLength, length - 2 * search.reach()); at--) {
      if ((text[at] == '\n' || text[at] == '\r') && !Unescaper.mayWrapLine(text, at)) {
        return at + 1;
      }
    }
    return 0;
  }

  static Refused tooShortToMask() {
    return new Refused(
        Reason.SECRET_IN_RESPONSE,
        "The response holds text that may be this host's credential, which is too short to tell"
            + " from ordinary text. It needs a longer secret, or \"mask: false\".");
  }

  private static Refused compressed() {
    return new Refused(
        Reason.SECRET_IN_RESPONSE,
        "The compressed response holds this host's credential. With its coding in"
            + " \"Accept-Encoding\" and no Range, it would come decoded and masked.");
  }

  static byte[] scratch(int size) {
    byte[] scratch = SCRATCH.get();
    if (scratch.length < size) {
      scratch = Arrays.copyOf(scratch, size + STEP_BYTES);
      SCRATCH.set(scratch);
    }
    return scratch;
  }
}

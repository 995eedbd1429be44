package dev.postern.engine.credential;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Reads and tests eight bytes at a time. A buffer needs {@link #SLACK} after its content. */
final class Words {
  static final int SLACK = Long.BYTES;
  static final long HIGH_BITS = 0x8080808080808080L;

  private static final long ONES = 0x0101010101010101L;
  private static final VarHandle WORD =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private Words() {}

  static long at(byte[] bytes, int offset) {
    return (long) WORD.get(bytes, offset);
  }

  /**
   * Sets the high bit of each byte that is under {@code limit} once XORed, and maybe of later ones.
   */
  static long below(long word, int xor, int limit) {
    long flipped = word ^ (ONES * xor);
    return (flipped - ONES * limit) & ~flipped & HIGH_BITS;
  }

  /** The number of bytes before the first that is flagged; eight if none is. */
  static int first(long flags) {
    return Long.numberOfTrailingZeros(flags) >>> 3;
  }
}

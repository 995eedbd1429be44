package dev.postern.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Cuts a secret into the blocks by which a piece of it is recognised.
 *
 * <p>Blocks do not overlap, and each is too rich to guess. A sliding window would find shorter
 * pieces, but an agent that can have its own text echoed would then read the secret from the masks,
 * one guessed character at a time.
 */
final class SecretBlocks {
  /** One machine word, which is what the search compares at once. */
  static final int MIN_BYTES = Long.BYTES;

  static final int MAX_BYTES = 16;
  private static final int MIN_BITS = 40;

  /** What other tokens start with too: a JWT's header and claims, a vendor's prefix, a login. */
  private static final Pattern PUBLIC_PREFIX =
      Pattern.compile(
          "eyJ[\\w-]++\\.[\\w-]++\\.|AIzaSy|[^@:]++@[^:]++:"
              + "|(?:[a-z]{2,7}\\d{0,2}[-_]){1,3}(?<!.{15})");

  /** Of secrets that fill no block, those that any file might hold: the shortest, and one word. */
  private static final Pattern ORDINARY = Pattern.compile("(?s).{0,10}|[A-Za-z]+\\d*|\\d+");

  /** The bytes from {@code start} up to {@code end}. */
  record Block(int start, int end) {}

  private SecretBlocks() {}

  /** Empty if the secret is too short to tell from ordinary text. */
  static List<Block> of(byte[] secret) {
    String text = new String(secret, ISO_8859_1);
    Matcher prefix = PUBLIC_PREFIX.matcher(text);
    List<Block> blocks = prefix.lookingAt() ? cut(secret, prefix.end()) : List.of();
    blocks = blocks.isEmpty() ? cut(secret, 0) : blocks;
    return blocks.isEmpty() && !ORDINARY.matcher(text).matches()
        ? List.of(new Block(0, secret.length))
        : blocks;
  }

  private static List<Block> cut(byte[] secret, int from) {
    List<Block> blocks = new ArrayList<>();
    int start = from;
    int bits = 0;
    for (int at = from; at < secret.length; at++) {
      bits += bits(at == 0 ? (byte) ' ' : secret[at - 1], secret[at]);
      int length = at + 1 - start;
      if (length == MAX_BYTES || (length >= MIN_BYTES && bits >= MIN_BITS)) {
        blocks.add(new Block(start, at + 1));
        start = at + 1;
        bits = 0;
      }
    }
    return blocks;
  }

  /** Roughly how hard a byte is to guess. Lower-case letters in a row may be a word. */
  private static int bits(byte previous, byte next) {
    if (next >= 'a' && next <= 'z') {
      return Character.isDigit(previous) || Character.isUpperCase(previous) ? 6 : 2;
    }
    if (Character.isDigit(next)) {
      return 4;
    }
    return Character.isUpperCase(next) ? 6 : 1;
  }
}

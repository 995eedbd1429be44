package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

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

  /**
   * What other secrets start with too: a JWT's claims, an RSA key's public half, a vendor's prefix,
   * a login or a URL.
   */
  private static final Pattern PUBLIC_PREFIX =
      Pattern.compile(
          "eyJ[\\w-]++\\.[\\w-]++\\.|MII[A-Za-z0-9+/]{400}|AIzaSy|pypi-AgE\\w{12}"
              + "|[\\w.+-]++@[a-z0-9-]++(?:\\.[a-z0-9-]++)++(?:/token)?:"
              + "|[a-z]++://[^/@]++/(?:[a-z]++/)*+"
              + "|(?:[a-z]{2,7}\\d{0,2}[-_]){1,3}(?<!.{15})");

  /** Under this, a secret that fills no block could stand in any file. */
  private static final int MIN_DISTINCT_BYTES = 11;

  private static final Pattern WORD_OR_NUMBER = Pattern.compile("[A-Z]?(?:[a-z]*|[A-Z]*)\\d*");

  /** The bytes from {@code start} up to {@code end}. */
  record Block(int start, int end) {}

  private SecretBlocks() {}

  /** Empty if the secret is too short to tell from ordinary text. */
  static List<Block> of(byte[] secret) {
    String text = new String(secret, ISO_8859_1);
    if (secret.length < MAX_BYTES && WORD_OR_NUMBER.matcher(text).matches()) {
      return List.of();
    }
    Matcher prefix = PUBLIC_PREFIX.matcher(text);
    List<Block> blocks = prefix.lookingAt() ? cut(secret, prefix.end()) : List.of();
    blocks = blocks.isEmpty() ? cut(secret, 0) : blocks;
    return blocks.isEmpty() && secret.length >= MIN_DISTINCT_BYTES
        ? List.of(new Block(0, secret.length))
        : blocks;
  }

  /** Roughly how hard the value is to guess. */
  static int bits(byte[] value) {
    return IntStream.range(0, value.length).map(at -> bits(value, at)).sum();
  }

  private static List<Block> cut(byte[] secret, int from) {
    List<Block> blocks = new ArrayList<>();
    int start = from;
    int bits = 0;
    for (int at = from; at < secret.length; at++) {
      bits += bits(secret, at);
      int length = at + 1 - start;
      if (length == MAX_BYTES || (length >= MIN_BYTES && bits >= MIN_BITS)) {
        blocks.add(new Block(start, at + 1));
        start = at + 1;
        bits = 0;
      }
    }
    return blocks;
  }

  /** Letters of one case in a row may be a word. */
  private static int bits(byte[] secret, int at) {
    byte previous = at == 0 ? (byte) ' ' : secret[at - 1];
    byte next = secret[at];
    if (next >= 'a' && next <= 'z') {
      return Character.isDigit(previous) || Character.isUpperCase(previous) ? 6 : 2;
    }
    if (Character.isDigit(next)) {
      return 4;
    }
    return !Character.isUpperCase(next) ? 1 : Character.isUpperCase(previous) ? 3 : 6;
  }
}

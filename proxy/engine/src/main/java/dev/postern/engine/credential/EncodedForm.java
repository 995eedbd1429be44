package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.engine.credential.SecretBlocks.Block;
import java.util.Arrays;
import java.util.Base64;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;

/** A secret in one encoding, with the offsets of its blocks in that encoding. */
final class EncodedForm {
  private final byte[] text;
  private final List<Block> blocks;
  private final BitSet punctuation = new BitSet(256);

  EncodedForm(byte[] text, List<Block> blocks) {
    this.text = text;
    this.blocks = blocks;
    for (byte b : text) {
      punctuation.set(b & 0xff);
    }
  }

  static EncodedForm whole(byte[] text) {
    return new EncodedForm(text, List.of(new Block(0, text.length)));
  }

  byte[] text() {
    return text;
  }

  List<Block> blocks() {
    return blocks;
  }

  /** Writes each byte as {@code spelling} does, one char a byte. */
  EncodedForm spelled(IntFunction<String> spelling) {
    StringBuilder spelled = new StringBuilder();
    int[] offsets = new int[text.length + 1];
    for (int i = 0; i < text.length; i++) {
      offsets[i + 1] = spelled.append(spelling.apply(text[i] & 0xff)).length();
    }
    return moved(spelled.toString().getBytes(ISO_8859_1), at -> offsets[at], at -> offsets[at]);
  }

  /** This form without its leading separator. */
  EncodedForm without(String separator) {
    int count = separator.length();
    return moved(Arrays.copyOfRange(text, count, text.length), at -> at, at -> at - count);
  }

  EncodedForm after(byte[] prefix) {
    byte[] both = Arrays.copyOf(prefix, prefix.length + text.length);
    System.arraycopy(text, 0, both, prefix.length, text.length);
    return moved(both, at -> at + prefix.length, at -> at + prefix.length);
  }

  /**
   * This form in Base64, after {@code alignment} other bytes. A block keeps the characters that
   * depend on nothing outside it.
   */
  EncodedForm base64(int alignment) {
    byte[] all = Base64.getEncoder().withoutPadding().encode(after(new byte[alignment]).text);
    EncodedForm form =
        moved(
            Arrays.copyOfRange(all, alignment, all.length),
            start -> ((alignment + start) * 4 + 2) / 3 - alignment,
            end -> (alignment + end) * 4 / 3 - alignment);
    "+/-_".chars().forEach(form.punctuation::set);
    return form;
  }

  /** This form as the search sees it, when the secret itself holds an escape sequence. */
  EncodedForm unescaped() {
    Unescaper unescaper = new Unescaper();
    unescaper.decode(Arrays.copyOf(text, text.length + Long.BYTES), 0, text.length);
    return moved(
        Arrays.copyOf(unescaper.bytes(), unescaper.length()),
        unescaper::decodedOffset,
        unescaper::decodedOffset);
  }

  /** Compares every byte, so that its time does not tell how much of a guess was right. */
  boolean hasBlockAt(int index, byte[] found, int at, int limit) {
    Block block = blocks.get(index);
    int length = block.end() - block.start();
    if (at + length > limit) {
      return false;
    }
    int difference = 0;
    for (int i = 0; i < length; i++) {
      difference |= found[at + i] ^ text[block.start() + i];
    }
    return difference == 0;
  }

  /**
   * Where a mask begins, for the block that was found at {@code at}. The mask covers the previous
   * block too, which may be only partly present. Those bytes are not compared with the secret's, or
   * the length of the mask would confirm guesses.
   */
  int maskStart(int index, byte[] found, int at, int limit) {
    int reach = blocks.get(index).start() - (index == 0 ? 0 : blocks.get(index - 1).start());
    int start = at;
    while (start > Math.max(limit, at - reach) && mayHold(found[start - 1])) {
      start--;
    }
    return start;
  }

  /** As {@link #maskStart}, for the block after. */
  int maskEnd(int index, byte[] found, int at, int limit) {
    Block block = blocks.get(index);
    int last = index == blocks.size() - 1 ? text.length : blocks.get(index + 1).end();
    int end = at + block.end() - block.start();
    while (end < Math.min(limit, at + last - block.start()) && mayHold(found[end])) {
      end++;
    }
    return end;
  }

  private boolean mayHold(byte b) {
    return b < 0 || Character.isLetterOrDigit(b) || punctuation.get(b);
  }

  private EncodedForm moved(byte[] newText, IntUnaryOperator start, IntUnaryOperator end) {
    return new EncodedForm(
        newText,
        blocks.stream()
            .map(block -> new Block(start.applyAsInt(block.start()), end.applyAsInt(block.end())))
            .filter(block -> block.end() > block.start())
            .toList());
  }
}

package dev.postern.core.net;

import dev.postern.core.refusal.Refused;
import java.net.IDN;
import java.util.regex.Pattern;

/**
 * Gives a Unicode name the ASCII form that a browser would (UTS 46), or refuses it. The JDK knows
 * only IDNA 2003, so what the two read differently is refused: the two hosts can have two owners.
 */
public final class InternationalName {
  /** {@code InternationalNameTest} checks this against ICU, for every code point. */
  private static final Pattern DISPUTED =
      Pattern.compile(
          "["
              // Sharp s, final sigma and the joiners, which IDNA 2003 maps away.
              + "\\x{DF}\\x{3C2}\\x{200C}\\x{200D}"
              // Capitals that got a lower case after Unicode 3.2.
              + "\\x{4C0}\\x{10A0}-\\x{10C5}\\x{2132}\\x{2183}"
              // Invisible characters that only one of the two drops.
              + "\\x{115F}\\x{1160}\\x{17B4}\\x{17B5}\\x{1806}\\x{3164}\\x{FFA0}"
              // Characters that turn into text with a dot.
              + "\\x{2024}\\x{2488}-\\x{249B}\\x{33C2}\\x{33C7}\\x{33D8}\\x{FE52}"
              // Ideographs whose normal form was corrected.
              + "\\x{2F868}\\x{2F874}\\x{2F91F}\\x{2F95F}\\x{2F9BF}"
              + "]");

  private static final Pattern LEADING_MARK = Pattern.compile("(?:^|\\.)\\p{M}");

  private InternationalName() {}

  /** ASCII text comes back as it is. */
  public static String toAscii(String text) throws Refused {
    if (Host.isAscii(text)) {
      return text;
    }
    if (DISPUTED.matcher(text).find()) {
      throw malformed("has more than one ASCII form");
    }
    String ascii;
    try {
      ascii = IDN.toASCII(text);
    } catch (IllegalArgumentException e) {
      throw malformed("is not a valid international name, or has characters newer than IDNA 2003");
    }
    if (LEADING_MARK.matcher(IDN.toUnicode(ascii)).find()) {
      throw malformed("has a label that begins with a combining mark");
    }
    return ascii;
  }

  static Refused malformed(String problem) {
    return Refused.badRequest("The host " + problem + "; write it in its xn-- form.");
  }
}

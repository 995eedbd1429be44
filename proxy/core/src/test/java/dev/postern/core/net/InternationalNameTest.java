package dev.postern.core.net;

import static org.assertj.core.api.Assertions.assertThat;

import com.ibm.icu.text.IDNA;
import dev.postern.core.refusal.Refused;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** A name is the host that ICU, and so a browser, makes of it, or is refused. */
class InternationalNameTest {
  private static final IDNA UTS_46 =
      IDNA.getUTS46Instance(IDNA.NONTRANSITIONAL_TO_ASCII | IDNA.CHECK_CONTEXTJ);

  /** The JDK refuses whatever Unicode 3.2 had not assigned, which is all that is left out here. */
  private static final int[] ACCEPTED =
      IntStream.rangeClosed(0x80, Character.MAX_CODE_POINT)
          .filter(c -> Character.isDefined(c) && Character.getType(c) != Character.PRIVATE_USE)
          .filter(
              c ->
                  parsed("a" + Character.toString(c)) != null
                      || parsed(Character.toString(c)) != null)
          .toArray();

  @Test
  void everyCharacterMeansWhatItDoesInABrowser() {
    List<String> names = new ArrayList<>();
    for (int c : ACCEPTED) {
      names.add(Character.toString(c) + ".test");
      names.add("ü" + Character.toString(c) + "b.test");
    }

    assertThat(ACCEPTED.length).isGreaterThan(90_000);
    assertThat(names.stream().filter(InternationalNameTest::isAnotherHost)).isEmpty();
  }

  @Test
  void charactersThatCombineDoSoAsInABrowser() {
    Random random = new Random(46);
    // Near each other, and below the ideographs, where letters and their marks are.
    int[] alphabetic = IntStream.of(ACCEPTED).filter(c -> c < 0x3400).toArray();
    List<String> names = new ArrayList<>();
    for (int n = 0; n < 50_000; n++) {
      int from = random.nextInt(alphabetic.length - 128);
      StringBuilder name = new StringBuilder(random.nextBoolean() ? "E" : "");
      random.ints(4, from, from + 128).forEach(at -> name.appendCodePoint(alphabetic[at]));
      names.add(name + ".test");
    }

    assertThat(names.stream().filter(InternationalNameTest::isAnotherHost)).isEmpty();
  }

  @Test
  void everydayNamesAreRead() {
    assertThat(parsed("BÜCHER.test")).isEqualTo("xn--bcher-kva.test");
    assertThat(
            List.of("пример.test", "例え。test", "مثال.test", "हिन्दी.test", "한국.test", "ΟΔΟΣ.test"))
        .allMatch(name -> parsed(name) != null && !isAnotherHost(name));
  }

  private static boolean isAnotherHost(String name) {
    String ours = parsed(name);
    return ours != null
        && !ours.contentEquals(UTS_46.nameToASCII(name, new StringBuilder(), new IDNA.Info()));
  }

  private static @Nullable String parsed(String name) {
    try {
      return Host.parse(name).name();
    } catch (Refused refused) {
      return null;
    }
  }
}

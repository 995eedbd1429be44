package dev.postern.core.identity;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Refused;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SpiffePatternTest {
  private static final String PREFIX = "spiffe://a.test/worker/";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spiffe://*/a",
        "spiffe://a.test",
        "spiffe://a.test/",
        "spiffe://a.test/a*",
        "spiffe://a.test/**",
        "spiffe://a.test/../a",
        "https://a.test/a",
        "spiffe://A.test/a",
        "spiffe://a.test:1/a"
      })
  void patternThatIsNoIdIsRefused(String text) {
    assertThatThrownBy(() -> SpiffePattern.parse(text)).isInstanceOf(Refused.class);
  }

  @Provide
  Arbitrary<String> paths() {
    return Arbitraries.of("a", "B-1", "/", "/", ".", "..", "*", "%2f", "?", "#", "\n", "é")
        .list()
        .ofMaxSize(5)
        .map(pieces -> String.join("", pieces));
  }

  @Property(seed = "3128", tries = 5000)
  void starsTakeExactlyOnePlainSegmentEach(@ForAll("paths") String path) throws Refused {
    List<String> segments = List.of(path.split("/", -1));
    boolean plain =
        segments.stream().allMatch(one -> one.matches("[aB1.-]+") && !one.matches("\\.\\.?"));

    assertThat(SpiffePattern.parse(PREFIX + "*/*").match(PREFIX + path))
        .isEqualTo(plain && segments.size() == 2 ? segments : null);
  }

  @Test
  void anotherDomainOrKindDoesNotMatch() throws Refused {
    SpiffePattern pattern = SpiffePattern.parse(PREFIX + "*");

    assertThat(pattern.match("spiffe://b.test/worker/a")).isNull();
    assertThat(pattern.match("spiffe://a.test/actor/a")).isNull();
  }
}

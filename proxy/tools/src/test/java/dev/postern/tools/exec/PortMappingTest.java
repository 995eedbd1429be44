package dev.postern.tools.exec;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.tools.exec.PortMapping.Forwarded;
import dev.postern.tools.exec.PortMapping.Published;
import java.util.List;
import java.util.function.Function;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class PortMappingTest {
  @Property(seed = "1")
  void portsAreReadAsWritten(
      @ForAll @IntRange(min = 1024, max = 65_535) int inside,
      @ForAll @IntRange(min = 1, max = 65_535) int outside) {
    assertThat(Published.parse("" + inside)).isEqualTo(new Published(inside, inside));
    assertThat(Published.parse(outside + ":" + inside)).isEqualTo(new Published(outside, inside));
    for (String host : List.of("db.test", "192.0.2.1", "[2001:db8::1]")) {
      Forwarded forwarded = Forwarded.parse(inside + ":" + host + ":" + outside);
      assertThat(forwarded.inside()).isEqualTo(inside);
      assertThat(forwarded.target()).hasToString(host + ":" + outside);
    }
  }

  @Property(seed = "1", tries = 5000)
  void anyTextIsAUsablePortOrSaysWhatToWrite(@ForAll("texts") String text) {
    for (var parser : List.<Function<String, PortMapping>>of(Published::parse, Forwarded::parse)) {
      try {
        assertThat(parser.apply(text).inside()).isBetween(1024, 65_535);
      } catch (IllegalArgumentException refused) {
        assertThat(refused).hasMessageMatching("(write .*PORT|nothing in the sandbox).*");
      }
    }
  }

  @Provide
  Arbitrary<String> texts() {
    return Arbitraries.of("5432", "80", "0", "99999", "+1", "٣", "", " ", "db.test", "[", "[::1]")
        .list()
        .ofMaxSize(4)
        .map(parts -> String.join(":", parts));
  }
}

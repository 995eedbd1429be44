package dev.postern.engine.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.Unpooled;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class NameSearchTest {
  @Provide
  Arbitrary<List<String>> lines() {
    return Arbitraries.of(
            "Host: a.test",
            "hOST:a.test:81",
            "Host: 192.0.2.1",
            "Host: [::1]",
            "Host: 0x7f.1",
            "Host:",
            "X-Host: b.test",
            "Hostile: b.test",
            "")
        .list()
        .ofMaxSize(4);
  }

  @Property(seed = "3128", tries = 3000)
  void firstHostOfTheHeadCountsIfItIsANameHoweverTheBytesArrive(
      @ForAll("lines") List<String> lines, @ForAll @IntRange(min = 1, max = 60) int step) {
    String first = lines.stream().filter(line -> !line.endsWith("b.test")).findFirst().orElse("");
    byte[] stream =
        ("GET / HTTP/1.1\r\n" + String.join("\r\n", lines) + "\r\n\r\nHost: body.test\r\n")
            .getBytes(ISO_8859_1);

    assertThat(outcome(stream, step)).isEqualTo(first.contains("a.test") ? "a.test" : "refused");
  }

  @Property(seed = "3128", tries = 5)
  void headWithNoEndIsRefused(@ForAll @IntRange(min = 100, max = 9000) int step) {
    assertThat(outcome("G".repeat(50_000).getBytes(ISO_8859_1), step)).isEqualTo("refused");
  }

  private static String outcome(byte[] stream, int step) {
    NameSearch search = new NameSearch();
    try {
      for (int count = step; count < stream.length + step; count += step) {
        Host host = search.find(Unpooled.wrappedBuffer(stream, 0, Math.min(count, stream.length)));
        if (host != null) {
          return host.name();
        }
      }
      return "waiting";
    } catch (Refused why) {
      return "refused";
    }
  }
}

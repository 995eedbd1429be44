package dev.postern.engine.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class ForwardedHeadersTest {
  private static Arbitrary<String> joined(String... pieces) {
    return Arbitraries.of(pieces)
        .list()
        .ofMinSize(1)
        .ofMaxSize(3)
        .map(list -> String.join("", list).strip());
  }

  @Provide
  Arbitrary<String> hosts() {
    return joined("a.test", "a.test", "b", "@", "/", ":", "1", "#", "?", "\\", " ");
  }

  @Provide
  Arbitrary<String> paths() {
    return joined("/", "/", "a", "@b.test", "?", " ", "\t", "é");
  }

  @Property(seed = "3128", tries = 5000)
  void restoredUrlHasThePlainHostAndThePathThatWereSent(
      @ForAll("hosts") String host, @ForAll("paths") String path) {
    HttpHeaders headers =
        new DefaultHttpHeaders()
            .add("token", "t")
            .add("x-scheme", "https")
            .add("X-Host", host)
            .add("x-port", "443")
            .add("x-path", path);
    RequestHead restored;
    try {
      restored =
          new ForwardedHeaders("x-", "token")
              .restore(new RequestHead("GET", "/", null, headers, -1, true, false));
    } catch (Refused why) {
      assertThat(host.equals("a.test") && path.matches("/[!-~]*")).as(why.detail()).isFalse();
      return;
    }
    assertThat(restored.target())
        .isEqualTo("https://" + host + ":443" + path)
        .matches("https://[a-z1.]+:443/[!-~]*");
    assertThat(restored.headers().names()).containsExactly("Host");
  }
}

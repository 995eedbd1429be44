package dev.postern.engine.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.dns.DnsRecord;
import java.net.InetAddress;
import java.util.List;
import org.junit.jupiter.api.Test;

class BoundedDnsCacheTest {
  @Test
  void oldestNameMakesRoom() {
    var cache = new BoundedDnsCache(2, 300, (name, address) -> {});
    var loop = new EmbeddedChannel().eventLoop();
    DnsRecord[] none = {};
    for (String name : List.of("a.test.", "b.test.", "b.test.", "c.test.")) {
      cache.cache(name, none, InetAddress.getLoopbackAddress(), 300, loop);
    }
    assertThat(cache.get("a.test.", none)).isNullOrEmpty();
    assertThat(cache.get("b.test.", none)).hasSize(1);
    assertThat(cache.get("c.test.", none)).hasSize(1);
  }
}

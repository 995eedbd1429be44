package dev.postern.engine.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.net.IpLiteral;
import dev.postern.engine.metrics.Metrics;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.dns.DatagramDnsQuery;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** With no socket, since the senders are on the Internet. */
class DnsSendersTest {
  @ParameterizedTest
  @CsvSource({
    "10.8.0.5, unknown, true",
    "8.8.8.8, known, true",
    "8.8.8.8, unknown, false",
    "8.8.8.8, pending, false",
    "2002:808:808::1, unknown, false"
  })
  void forgedSenderCannotCarryANameOutside(String sender, String client, boolean answered) {
    ClientAuthenticator clients =
        evidence ->
            switch (client) {
              case "known" -> CompletableFuture.completedFuture(null);
              case "unknown" -> CompletableFuture.failedFuture(new Exception());
              default -> new CompletableFuture<>();
            };
    EmbeddedChannel channel =
        new EmbeddedChannel(
            new DnsAnswers(List.of(), from -> DnsResponder.mayHear(from, clients), new Metrics()));

    channel.writeInbound(
        new DatagramDnsQuery(new InetSocketAddress(IpLiteral.parse(sender), 53), null, 1));

    assertThat(channel.finishAndReleaseAll()).isEqualTo(answered);
  }
}

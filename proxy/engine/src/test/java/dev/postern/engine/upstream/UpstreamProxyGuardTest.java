package dev.postern.engine.upstream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.Host;
import dev.postern.core.net.IpLiteral;
import dev.postern.core.net.Limits;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Transport;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the guard still does behind {@code upstream.proxy}. No address here is dialled. */
class UpstreamProxyGuardTest {
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a name unknown here            | a.test:443          |                 |             | gateway
          a public answer                | a.test:443          | 93.184.216.34   |             | gateway
          a private answer               | a.test:443          | 10.0.0.1        |             | refused
          a private answer, opened       | a.test:443          | 10.0.0.1        | 10.0.0.0/8  | gateway
          a private literal              | 10.0.0.1:443        | 10.0.0.1        |             | refused
          metadata                       | 169.254.169.254:80  | 169.254.169.254 | 0.0.0.0/0   | refused
          one label, unknown here        | intranet:80         |                 | 10.0.0.0/8  | refused
          one label, opened              | intranet:80         | 10.0.0.1        | 10.0.0.0/8  | gateway
          an inner suffix, unknown here  | meta.cloud.internal:80 |              |             | refused
          under localhost                | a.localhost:80      |                 |             | refused
          localhost, opened              | localhost:80        |                 | 127.0.0.0/8 | gateway
          Vault by name                  | 10.9.9.9:8200       |                 | 10.0.0.0/8  | refused
          the gateway by name            | gateway.test:8080   |                 | 10.0.0.0/8  | refused
          the gateway under another name | a.test:8080         | 10.8.8.8        | 10.0.0.0/8  | refused
          a noProxy name                 | near.test:443       | 93.184.216.34   |             | direct
          not its subdomain              | a.near.test:443     | 93.184.216.34   |             | gateway
          a noProxy suffix               | a.b.corp.test:443   | 93.184.216.34   |             | direct
          not the suffix itself          | corp.test:443       | 93.184.216.34   |             | gateway
          a noProxy range                | a.test:443          | 10.1.0.1        | 10.0.0.0/8  | direct
          noProxy opens nothing          | a.test:443          | 10.1.0.1        |             | refused
          """)
  void judges(String story, String target, String answer, String opened, String expected)
      throws Exception {
    UpstreamProxy upstreamProxy = UpstreamProxy.open(settings(null, List.of()), Map.of());
    var guard =
        new AddressGuard(
            List.of(),
            new OwnEndpoints(List.of(Authority.parse("10.9.9.9:8200", 0)), upstreamProxy));
    Authority authority = Authority.parse(target, 0);
    List<InetAddress> answers = answer == null ? List.of() : List.of(IpLiteral.parse(answer));
    List<Cidr> ranges = opened == null ? List.of() : List.of(Cidr.parse(opened));

    String outcome;
    try {
      outcome = guard.vet(authority, answers, ranges) instanceof VettedName ? "gateway" : "direct";
    } catch (Refused refused) {
      outcome = "refused";
    }

    assertThat(outcome).as(story).isEqualTo(expected);
  }

  @Test
  void silentNameServerLeavesTheNameToTheGatewayAndIsNotAskedAgainAtOnce() throws Exception {
    EventLoopGroup loops = Transport.newLoops("test", 1);
    try (var silent = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
      var servers = List.of((InetSocketAddress) silent.getLocalSocketAddress());
      var resolver = new Resolver(loops.next(), settings(null, servers), Limits.DEFAULTS);

      assertThat(resolver.resolve(Host.parse("a.test")).get(30, TimeUnit.SECONDS).addresses())
          .isEmpty();
      assertThat(resolver.resolve(Host.parse("a.test")))
          .isCompletedWithValue(Answers.of(List.of()));
    } finally {
      loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).sync();
    }
  }

  @Test
  void passwordComesFromItsVariableOrTheStartFails() throws Exception {
    var upstream =
        settings(new UpstreamProxySettings.Stored("me", new SecretRef.Env("PW")), List.of());

    HttpHeaders headers = new DefaultHttpHeaders();
    UpstreamProxy.open(upstream, Map.of("PW", "pw")).addLogin(headers);
    assertThat(headers.get("Proxy-Authorization")).isEqualTo("Basic bWU6cHc=");
    assertThatThrownBy(() -> UpstreamProxy.open(upstream, Map.of()))
        .isInstanceOf(Misconfigured.class)
        .hasMessageContaining("it is not set");
  }

  private static UpstreamSettings settings(
      UpstreamProxySettings.Login login, List<InetSocketAddress> dns) throws Refused {
    Authority address = Authority.parse("gateway.test:8080", 0);
    var noProxy =
        new NoProxy(
            List.of(Host.parse("near.test")),
            List.of(Host.parse("corp.test")),
            List.of(Cidr.parse("10.1.0.0/16")));
    return new UpstreamSettings(
        List.of(),
        Map.of(address.host(), List.of(IpLiteral.parse("10.8.8.8"))),
        List.of(),
        dns,
        new UpstreamProxySettings(address, login, noProxy));
  }
}

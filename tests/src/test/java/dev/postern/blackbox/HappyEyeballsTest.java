package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Sandbox;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** RFC 8305. The DNS timeout is beyond the tests' patience, so a wait for it fails the test. */
class HappyEyeballsTest {
  /** On loopback, where none of the origins listens. */
  static final String DEAD = "127.0.0.2";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin silent = origin("silent.test");
  static final Origin many = origin("many.test");
  static final Origin late6 = origin("late6.test");
  static final Origin late4 = origin("late4.test");
  static final Origin mixed = origin("mixed.test");
  static final Origin dead = origin("dead.test");
  static final Origin reloaded = origin("reloaded.test");
  static final String OPEN =
      "allow:\n"
          + rules("127.0.0.0/8, '::1'", silent, many, late6, late4, dead)
          + rules("127.0.0.0/8", mixed);
  static final Postern postern =
      lab.postern(OPEN + rules("127.0.0.0/8, '::1'", reloaded))
          .limit("dnsTimeout", "10m")
          .env("POSTERN_LOG", "debug")
          .start();
  static final Sandbox sandbox = postern.sandbox();

  @Test
  void anAaaaQueryThatIsNeverAnsweredHoldsUpNoRequest() {
    lab.dns().holds(silent.host(), "AAAA");

    assertThat(sandbox.get(silent, "/first").outcome()).isEqualTo("200");
    assertThat(sandbox.get(silent, "/second").outcome()).isEqualTo("200");
  }

  @Test
  void ipv6IsTriedAfterAnyNumberOfDeadIpv4Addresses() {
    many.alsoListensOn("::1");
    Stream<String> ipv4 = IntStream.range(2, 14).mapToObj(last -> "127.0.0." + last);
    lab.dns().answers(many.host(), Stream.concat(ipv4, Stream.of("::1")).toArray(String[]::new));

    assertThat(sandbox.get(many, "/").outcome()).isEqualTo("200");
    assertThat(many.connections()).containsExactly("0:0:0:0:0:0:0:1");
  }

  @Test
  void aLateAnswerOfEitherFamilyJoinsTheDial() {
    late6.alsoListensOn("::1");

    assertThat(getWithLate("AAAA", late6, DEAD, "::1").reply().outcome()).isEqualTo("200");
    assertThat(getWithLate("A", late4, "::1", "127.0.0.1").reply().outcome()).isEqualTo("200");
  }

  @Test
  void aLatePrivateAnswerIsNeverDialled() {
    mixed.alsoListensOn("::1");

    assertThat(getWithLate("AAAA", mixed, DEAD, "::1").reply().outcome())
        .isEqualTo("403 private_address");
    assertThat(mixed.connections()).isEmpty();
  }

  @Test
  void aLateAnswerWithNoAddressEndsTheDial() {
    assertThat(getWithLate("AAAA", dead, DEAD).reply().outcome()).isEqualTo("502 upstream_connect");
  }

  @Test
  void aReloadChecksALateAddressToo() {
    reloaded.alsoListensOn("::1");
    var atOrigin = reloaded.holds("/");
    Exchange request = getWithLate("AAAA", reloaded, DEAD, "::1");
    atOrigin.join();

    postern.reload(OPEN + rules("127.0.0.0/8", reloaded));

    assertThat(request.reply().outcome()).isEqualTo("403 private_address");
  }

  @Test
  void behindAnUpstreamProxyTheFamilyThatAnsweredIsStillVetted() {
    Origin inner = origin("inner.test");
    lab.dns().holds(inner.host(), "AAAA");
    Postern chained =
        lab.postern("allow: [{host: '%s'}]", inner.authority())
            .upstream("proxy", "'http://127.0.0.1:" + lab.deadSite("proxy.test").port() + "'")
            .start();

    assertThat(chained.sandbox().get(inner, "/").outcome()).isEqualTo("403 private_address");
  }

  /** DNS gives the answer of this type only once the proxy has failed to reach the other. */
  private static Exchange getWithLate(String type, Origin origin, String... addresses) {
    lab.dns().answers(origin.host(), addresses);
    Runnable answer = lab.dns().holds(origin.host(), type);
    Exchange request = sandbox.tunnel(origin, HTTP_1).send("GET", "/");
    eventually()
        .until(
            () -> postern.running().stderr().contains("Cannot connect to " + origin.authority()));
    answer.run();
    return request;
  }

  private static Origin origin(String host) {
    return lab.origin(host, HTTP_1);
  }

  private static String rules(String ranges, Origin... origins) {
    return Stream.of(origins)
        .map(origin -> "- {host: '%s', private: [%s]}\n".formatted(origin.authority(), ranges))
        .reduce("", String::concat);
  }
}

package dev.postern.core.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Refused;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClientHelloTest {
  private static final ClientHello NAMED = new ClientHello(true, "a.test");
  private static final String NAME = "00" + vector("612e74657374");

  @ParameterizedTest
  @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
  void realHelloIsReadOnlyOnceItIsWholeHoweverItIsCut(String version) throws Exception {
    String whole = realHello(version, "a.test");
    String message = whole.substring(10);

    assertWaitsForAllOf(whole);
    for (int cut = 2; cut < message.length(); cut += 2) {
      assertThat(read(record(message.substring(0, cut)) + record(message.substring(cut))))
          .isEqualTo(NAMED);
    }
    assertWaitsForAllOf(message.replaceAll("..", "1603010001$0")); // One byte a record.
  }

  @Test
  void helloWithNoNameAndOtherProtocolsAreToldApart() throws Exception {
    assertThat(read(realHello("TLSv1.3", "192.0.2.1"))).isEqualTo(new ClientHello(true, null));
    assertThat(read("5353482d")).isEqualTo(new ClientHello(false, null));
  }

  @Test
  void recordVersionThatLenientServersIgnoreHidesNoName() throws Exception {
    String odd = "160200" + hello(names(NAME)).substring(6);

    assertWaitsForAllOf(odd);
    assertThatThrownBy(() -> read("15040000020100" + odd)).isInstanceOf(Refused.class);
    assertThat(read("160100000700")).isEqualTo(new ClientHello(false, null)); // MongoDB.
  }

  @Test
  void whatFollowsTheHelloIsLeftAlone() throws Exception {
    assertThat(read(hello(names(NAME)) + "140303000101")).isEqualTo(NAMED);
  }

  @Test
  void whatAServerMightReadDifferentlyIsRefused() {
    String good = hello(names(NAME));
    String alert = "15030100020100";
    for (String bad :
        List.of(
            hello(names(NAME + NAME)),
            hello(names(NAME) + names(NAME)),
            hello(names("01" + NAME.substring(2))),
            hello(names("")),
            hello(names(NAME) + "00"),
            alert + good,
            record("") + good,
            record(good.substring(10, 30)) + alert + record(good.substring(30)),
            record("02" + good.substring(12)),
            record("01007f00") + record("00").repeat(512),
            record("01ffffff") + record("00".repeat(16_000)).repeat(3))) {
      assertThatThrownBy(() -> read(bad), "%.200s", bad).isInstanceOf(Refused.class);
    }
  }

  private static void assertWaitsForAllOf(String hex) throws Refused {
    byte[] bytes = HexFormat.of().parseHex(hex);
    for (int length = 0; length < bytes.length; length++) {
      assertThat(ClientHello.read(ByteBuffer.wrap(bytes, 0, length))).isNull();
    }
    assertThat(read(hex)).isEqualTo(NAMED);
  }

  private static ClientHello read(String hex) throws Refused {
    return ClientHello.read(ByteBuffer.wrap(HexFormat.of().parseHex(hex)));
  }

  private static String realHello(String version, String host) throws Exception {
    SSLEngine engine = SSLContext.getDefault().createSSLEngine(host, 443);
    engine.setUseClientMode(true);
    engine.setEnabledProtocols(new String[] {version});
    ByteBuffer out = ByteBuffer.allocate(engine.getSession().getPacketBufferSize());
    engine.wrap(ByteBuffer.allocate(0), out);
    return HexFormat.of().formatHex(Arrays.copyOf(out.array(), out.position()));
  }

  private static String hello(String extensions) {
    String body = "0303" + "00".repeat(32) + "00" + vector("1301") + "0100" + vector(extensions);
    return record("0100" + vector(body));
  }

  private static String names(String entries) {
    return "0000" + vector(vector(entries));
  }

  private static String record(String content) {
    return "160301" + vector(content);
  }

  private static String vector(String content) {
    return "%04x%s".formatted(content.length() / 2, content);
  }
}

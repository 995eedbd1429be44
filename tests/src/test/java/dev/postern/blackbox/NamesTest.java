package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.RawOrigin;
import dev.postern.kit.Running;
import dev.postern.kit.Setup;
import dev.postern.kit.Wire;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A header's or a host's name stays what it was, or goes no further. */
class NamesTest {
  @RegisterExtension static final Lab lab = new Lab();

  static volatile String response;
  static final RawOrigin odd =
      lab.rawOrigin(
          "odd.test",
          wire -> {
            wire.head();
            wire.send(response);
          });
  static final Origin books = lab.plainOrigin("xn--bcher-kva.test");
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Postern postern =
      lab.postern(
              "allow: [{%s}, {%s}, {%s}]",
              odd.rule(), api.rule(), books.named("bücher.test").rule())
          .start();

  @ParameterizedTest
  @ValueSource(strings = {"Hosted by Example Co: yes", "Hosted\tby: yes", "Hosted by X: a\n yes"})
  void responseLineWithABlankInItsNameIsDropped(String line) {
    String answer =
        answerTo(
            "HTTP/1.1 103 Early Hints\n%1$s\nA: 1\n\n".formatted(line)
                + "HTTP/1.1 200 OK\n%1$s\nB : 2\nTransfer-Encoding: chunked\n\n".formatted(line)
                + "2\nok\n0\n%1$s\nC: 3\n\n".formatted(line));

    assertThat(answer)
        .contains("A: 1", "200 OK", "B: 2", "ok", "C: 3")
        .doesNotContain("Hosted", "yes", "dropped");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Content-Length of page: 1", "Content-Length : 1"})
  void framingHeaderWithABlankIsRefused(String line) {
    assertThat(answerTo("HTTP/1.1 200 OK\n" + line + "\n\nok")).startsWith("HTTP/1.1 502");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Sent by: me", "Sent\t: me"})
  void requestWithABlankInANameIsRefused(String line) {
    String chunked = postern.sandbox().head("POST", "/", api, "Transfer-Encoding: chunked");
    for (String request :
        List.of(postern.sandbox().head("GET", "/", api, line), chunked + "0\n" + line + "\n\n")) {
      assertThat(postern.sandbox().tlsWire(api).send(request).reply().outcome())
          .isEqualTo("400 bad_request");
    }
  }

  @Test
  void hostThatIsNotAsciiOnTheWireIsRefusedAndItsAsciiFormIsServed() {
    String unicode = "bücher.test:" + books.port();
    // As Latin-1, and as UTF-8.
    for (String raw : List.of(unicode, new String("bêcher.test:80".getBytes(UTF_8), ISO_8859_1))) {
      for (String head :
          List.of(
              "CONNECT " + raw + " HTTP/1.1\n\n",
              "GET http://" + raw + "/ HTTP/1.1\n\n",
              "GET " + books.url("/") + " HTTP/1.1\nHost: " + raw + "\n\n")) {
        Wire wire = postern.sandbox().wire().send(head);
        assertThat(wire.head().status()).as(head).isEqualTo(400);
        wire.close();
      }
    }
    Wire socks = postern.sandbox().wire().sendExactly("\5\1\0");
    socks.read(2);
    assertThat(socks.sendExactly("\5\1\0\3\13bücher.test\0P").read(2)).isEqualTo("\5\1");

    assertThat(books.requests()).isEmpty();
    assertThat(postern.sandbox().get(books, "/").status()).isEqualTo(200);
  }

  @Test
  void policyThatWouldDenyAnotherHostThanABrowserMeansDoesNotLoad() {
    Running check =
        lab.jar("policy", "check", lab.file("p.yaml", Setup.policyFile("p", "deny: [Ӏ.test]")))
            .run();

    assertThat(check.exitStatus()).isNotZero();
    assertThat(check.stdout() + check.stderr()).contains("xn-- form");
  }

  private static String answerTo(String originsResponse) {
    response = originsResponse;
    return postern
        .sandbox()
        .tlsWire(odd)
        .send(postern.sandbox().head("GET", "/", odd, "Connection: close", "TE: trailers"))
        .untilClosed();
  }
}

package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Site;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Wire;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A sloppy response is read where only one reading exists. */
class ResponseFramingTest {
  static final String CHUNKED = "Transfer-Encoding: chunked\r\n\r\n";
  static final Map<String, String> responses = new ConcurrentHashMap<>();

  @RegisterExtension static final Lab lab = new Lab();
  static final Site origin = lab.rawOrigin("sloppy.test", ResponseFramingTest::serve);
  static final Postern postern = lab.postern("allow: [{%s}]", origin.rule()).start();

  static void serve(Wire wire) {
    while (true) {
      String response = "HTTP/1.1 200 OK\r\n" + responses.get(wire.head().target());
      Random splits = new Random(response.hashCode());
      for (int at = 0; at < response.length(); ) {
        int end = Math.min(response.length(), at + 1 + splits.nextInt(1 << splits.nextInt(12)));
        wire.sendExactly(response.substring(at, end));
        at = end;
      }
    }
  }

  static Exchange get(Tunnel tunnel, String response) {
    String path = "/" + responses.size();
    responses.put(path, response);
    return tunnel.send("GET", path);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Content-Length: 2\r\nContent-Length: 2\r\n\r\nok",
        "Content-Length: 2, 2\r\n\r\nok",
        CHUNKED + "2   \r\nok\r\n0 \r\n\r\n",
        CHUNKED + " 2\t;a=b\r\nok\r\n0\r\n\r\n"
      })
  void oneReadingIsPassedOn(String response) {
    Reply reply = get(postern.sandbox().tunnel(origin, HTTP_1), response).reply();

    assertThat(reply.body()).isEqualTo("ok");
    assertThat(reply.head().all("Content-Length")).hasSizeLessThan(2).isSubsetOf("2");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Content-Length: 2, 1\r\n\r\nok",
        CHUNKED + "0 2\r\nok\r\n0\r\n\r\n",
        CHUNKED + " \r\nok\r\n0\r\n\r\n",
        CHUNKED + " 100000002 \r\nok\r\n0\r\n\r\n"
      })
  void twoReadingsNeverEndCleanly(String response) {
    Exchange call = get(postern.sandbox().tunnel(origin, HTTP_1), response);

    String outcome;
    try {
      outcome = call.reply().outcome();
    } catch (Exchange.CutShort aborted) {
      outcome = "aborted";
    }
    assertThat(outcome).isIn("502 upstream_protocol", "aborted");
  }

  @Test
  void dataThatLooksLikeAPaddedSizeIsUnchanged() {
    Tunnel tunnel = postern.sandbox().tunnel(origin, HTTP_1);
    for (int seed = 0; seed < 100; seed++) {
      Random random = new Random(seed);
      StringBuilder sent = new StringBuilder(CHUNKED);
      StringBuilder body = new StringBuilder();
      for (int chunks = random.nextInt(6); chunks > 0; chunks--) {
        String data = " 1 \r\n".repeat(1 + random.nextInt(1 << random.nextInt(13)));
        String size = Integer.toHexString(data.length());
        sent.append(" ".repeat(random.nextInt(3)) + size + " ".repeat(random.nextInt(3)));
        sent.append("\r\n").append(data).append("\r\n");
        body.append(data);
      }

      assertThat(get(tunnel, sent + "0  \r\n\r\n").reply().body())
          .as("seed %d", seed)
          .isEqualTo(body.toString());
    }
  }
}

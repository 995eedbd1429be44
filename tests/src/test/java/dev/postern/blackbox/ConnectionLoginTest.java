package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.RawOrigin;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Wire;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** NTLM and Negotiate log in a connection, not a request. */
class ConnectionLoginTest {
  @RegisterExtension static final Lab lab = new Lab();

  static final RawOrigin intranet = lab.rawOrigin("intranet.test", ConnectionLoginTest::serve);
  static final Sandbox sandbox = lab.postern("allow: {%s}", intranet.rule()).start().sandbox();

  @ParameterizedTest
  @ValueSource(strings = {"NTLM", "Negotiate"})
  void loginStaysOnItsOwnConnection(String scheme) {
    List<Tunnel> users = Stream.generate(() -> sandbox.tunnel(intranet, HTTP_1)).limit(8).toList();
    for (String step : List.of("hello", "proof")) {
      for (int i = 0; i < users.size(); i++) {
        users.get(i).get("/", "Authorization: " + scheme + " " + step + "-" + i);
      }
    }

    for (int i = 0; i < users.size(); i++) {
      assertThat(users.get(i).get("/").body()).isEqualTo("user " + i);
    }
    assertThat(sandbox.get(intranet, "/").body()).isEqualTo("user none");
  }

  /** A proof counts only straight after the same user's hello on the same connection. */
  private static void serve(Wire wire) {
    String greeted = "";
    String user = "none";
    for (int i = 0; i < 100; i++) {
      String[] login = wire.head().headers().get("Authorization", "- -").split("[ -]", -1);
      if (login[1].equals("hello")) {
        greeted = login[2];
        user = "none";
      } else if (login[1].equals("proof")) {
        user = login[2].equals(greeted) ? greeted : "none";
      }
      wire.send("HTTP/1.1 200 OK\nContent-Length: " + (5 + user.length()) + "\n\nuser " + user);
    }
  }
}

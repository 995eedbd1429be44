package dev.postern.kit;

import java.nio.file.Path;

/**
 * A platform's tunnel, on Node's HTTP/2 client: each connection to its port becomes a CONNECT
 * stream for one address, all on one connection to {@code listenTls}.
 */
public final class Http2Relay {
  private static final String SCRIPT =
      """
      const fs = require("fs"), [proxy, target, ca, bundle] = process.argv.slice(1);
      const pem = fs.readFileSync(bundle);
      const session = require("http2").connect(proxy, { ca: fs.readFileSync(ca), cert: pem, key: pem });
      const server = require("net").createServer({ allowHalfOpen: true }, socket => {
        const stream = session.request({ ":method": "CONNECT", ":authority": target });
        stream.on("response", head => {
          console.log("answer", head[":status"], head["postern-reason"] ?? "");
          if (head[":status"] === 200) socket.pipe(stream).pipe(socket); else socket.destroy();
        });
        stream.on("error", () => socket.resetAndDestroy());
        socket.on("error", () => stream.close(8));
      });
      server.listen(0, "127.0.0.1", () => console.log("port", server.address().port));
      """;

  private final Running running;

  /** {@code bundle} holds the client's certificate and its key. */
  public Http2Relay(Lab lab, Postern postern, Path bundle, String target) {
    String proxy = "https://127.0.0.1:" + postern.port("TLS");
    running =
        lab.own(
            lab.client("node", "-e", SCRIPT, proxy, target, lab.ca().certificateFile(), bundle)
                .start());
  }

  public int port() {
    return Integer.parseInt(running.awaitOutput("port (\\d+)").group(1));
  }

  /** Waits for a CONNECT to be answered with this status and reason. */
  public void awaitAnswer(String outcome) {
    running.awaitOutput("answer " + outcome);
  }
}

package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.handler.codec.http.HttpHeaders;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/** A socket for exact bytes, one character to a byte. */
public final class Wire implements AutoCloseable {
  private final Socket socket;

  Wire(Socket socket) {
    this.socket = socket;
    unchecked(() -> socket.setSoTimeout((int) Steps.PATIENCE.toMillis()));
    unchecked(() -> socket.setTcpNoDelay(true));
  }

  static SocketChannel connect(String from, int port) {
    return unchecked(
        () -> {
          SocketChannel channel = SocketChannel.open().bind(Loopback.at(from, 0));
          channel.connect(Loopback.port(port));
          return channel;
        });
  }

  public static Wire toLoopback(int port) {
    return new Wire(connect("127.0.0.1", port).socket());
  }

  /** Sends the text in one write, each line feed as CRLF. */
  public Wire send(String text) {
    return sendExactly(text.replace("\n", "\r\n"));
  }

  public Wire sendExactly(String bytes) {
    unchecked(() -> socket.getOutputStream().write(bytes.getBytes(ISO_8859_1)));
    return this;
  }

  public String read(int count) {
    byte[] bytes = unchecked(() -> socket.getInputStream().readNBytes(count));
    if (bytes.length < count) {
      throw new Exchange.CutShort("the connection closed");
    }
    return new String(bytes, ISO_8859_1);
  }

  /** Waits for the other side to close, and gives what came before. A timeout is a failure. */
  public String untilClosed() {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      socket.getInputStream().transferTo(bytes);
    } catch (SocketTimeoutException e) {
      throw new AssertionError("still open after: " + bytes.toString(ISO_8859_1), e);
    } catch (IOException reset) {
      // A reset is a close too.
    }
    return bytes.toString(ISO_8859_1);
  }

  /** Reads the head of a request or of a response, and not a byte more. */
  public Head head() {
    String[] start = line().split(" ", 3);
    HttpHeaders headers = fields();
    return start[0].startsWith("HTTP/")
        ? new Head(null, null, null, Integer.parseInt(start[1]), headers)
        : new Head(start[0], start[1], headers.get("Host"), 0, headers);
  }

  public Reply reply() {
    Head head = head();
    if (head.header("Transfer-Encoding") == null) {
      String length = head.header("Content-Length");
      return new Reply(
          head, length == null ? untilClosed() : read(Integer.parseInt(length)), Head.fields());
    }
    StringBuilder body = new StringBuilder();
    for (int size = Integer.parseInt(line(), 16); size > 0; size = Integer.parseInt(line(), 16)) {
      body.append(read(size));
      line();
    }
    return new Reply(head, body.toString(), fields());
  }

  /** Stops sending, with a close_notify if this is TLS, and goes on reading. */
  public void halfClose() {
    unchecked(socket::shutdownOutput);
  }

  /** Closes with a TCP reset. */
  public void reset() {
    unchecked(() -> socket.setSoLinger(true, 0));
    close();
  }

  Wire startTls(SSLContext trust, String serverName, String... protocols) {
    // The JDK resumes sessions by peer, and a resumed session repeats its first server name.
    String peer = serverName == null ? "127.0.0.1" : serverName;
    return unchecked(
        () -> {
          SSLSocket tls =
              (SSLSocket)
                  trust.getSocketFactory().createSocket(socket, peer, socket.getPort(), true);
          SSLParameters parameters = tls.getSSLParameters();
          parameters.setServerNames(
              serverName == null ? List.of() : List.of(new SNIHostName(serverName)));
          parameters.setApplicationProtocols(protocols);
          tls.setSSLParameters(parameters);
          tls.startHandshake();
          return new Wire(tls);
        });
  }

  private HttpHeaders fields() {
    return Head.fields(
        Stream.generate(this::line).takeWhile(line -> !line.isEmpty()).toArray(String[]::new));
  }

  private String line() {
    StringBuilder line = new StringBuilder();
    for (String next = read(1); !next.equals("\n"); next = read(1)) {
      line.append(next);
    }
    return line.toString().strip();
  }

  @Override
  public void close() {
    unchecked(socket::close);
  }
}

package dev.postern.control.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.control.service.HttpService;
import dev.postern.control.service.HttpService.Reply;
import dev.postern.control.service.Proxies;
import dev.postern.core.net.Sha256;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.http.Listeners;
import dev.postern.engine.http.Transport;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The page needs the token in its link, and each call needs it in a header, which no other site can
 * set or read. There is no cookie for a browser to add. A request under another host's name, as
 * after DNS rebinding, is refused.
 */
public final class ConsoleServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ConsoleServer.class);
  private static final Pattern LISTS =
      Pattern.compile("/v1/(clients|grants|approvals|tokens|records)(\\?.*)?");
  private static final Pattern CHANGES =
      Pattern.compile(
          "POST /v1/(grants|approvals/[^/]+/(approve|reject))|DELETE /v1/(grants|clients)/[^/]+");

  private final EventLoopGroup loop = Transport.newLoops("console", 1);
  private final Proxies proxies;
  private final String page;
  private final String token;
  private final int port;

  /** Fails if no proxy is running. {@code wantedPort} is 0 for any. */
  public ConsoleServer(Proxies proxies, String page, int wantedPort)
      throws Misconfigured, ControlException {
    this.proxies = proxies;
    this.page = page;
    byte[] random = new byte[24];
    new SecureRandom().nextBytes(random);
    token = HexFormat.of().formatHex(random);
    InetSocketAddress address = new InetSocketAddress(NetUtil.LOCALHOST4, wantedPort);
    Channel listener =
        Listeners.bind(
            loop, address, "--port", channel -> HttpService.serve(channel, this::answer));
    port = ((InetSocketAddress) listener.localAddress()).getPort();
    reservePort();
    // For the proxies that start later.
    loop.scheduleWithFixedDelay(this::reservePortIfAny, 1, 1, TimeUnit.SECONDS);
  }

  public String link() {
    return "http://127.0.0.1:" + port + "/?token=" + token;
  }

  @Override
  public void close() {
    loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
  }

  private Reply answer(FullHttpRequest request) throws ControlException {
    String host = String.join(",", request.headers().getAll(HttpHeaderNames.HOST));
    if (!host.matches("(127\\.0\\.0\\.1|localhost):[0-9]+")) {
      throw new ControlException(403, "the console answers only as 127.0.0.1 or localhost");
    }
    if (!request.headers().get(HttpHeaderNames.ORIGIN, "http://" + host).equals("http://" + host)) {
      throw new ControlException(403, "the console answers no other site");
    }
    String target = request.uri();
    boolean isGet = request.method().equals(HttpMethod.GET);
    if (isGet
        && MessageDigest.isEqual(target.getBytes(UTF_8), ("/?token=" + token).getBytes(UTF_8))) {
      return new Reply(200, "text/html; charset=utf-8", page);
    }
    if (!HttpService.bears(request, Sha256.hex(token.getBytes(UTF_8)))) {
      throw new ControlException(401, "open the link that postern console printed");
    }
    if (isGet && target.equals("/v1/complete")) {
      proxies.requireAllAnswered();
      return Reply.json(200, "true");
    }
    if (isGet && LISTS.matcher(target).matches()) {
      return Reply.json(200, ControlJson.write(proxies.list(target)));
    }
    if (!CHANGES.matcher(request.method() + " " + target).matches()) {
      throw ControlException.notFound("the console makes no such call");
    }
    String body = request.content().toString(UTF_8);
    return Reply.json(
        200, ControlJson.write(proxies.change(request.method().name(), target, body)));
  }

  /** No sandbox may then reach it, whatever private range its policy opens. */
  private void reservePort() throws ControlException {
    proxies.tellAll("/v1/reserved-ports", "{\"port\":" + port + "}");
  }

  private void reservePortIfAny() {
    try {
      reservePort();
    } catch (ControlException e) {
      LOG.debug("{}", e.getMessage());
    }
  }
}

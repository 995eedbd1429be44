package dev.postern.engine.exchange;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.identity.Account;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.net.InetAddress;
import java.util.Optional;

/**
 * Tells a sandbox that is starting whether the proxy knows it yet. The question names no origin and
 * takes no password, so it is no request and gets no record.
 */
public final class ReadinessCheck {
  private static final String TARGET = "/postern/ready";

  private ReadinessCheck() {}

  public static boolean isAskedBy(Dispatcher dispatcher, ConnectionInfo from, RequestHead head) {
    return head.target().equals(TARGET)
        && head.method().equals("GET")
        && head.bodyless()
        && from.tunnel() == null
        && from.style() == ConnectionInfo.Style.PROXY
        && dispatcher.auditor().authenticator().learnsCallersLate();
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The callback handles both outcomes.
  public static void answer(Dispatcher dispatcher, InetAddress source, ClientLeg client) {
    dispatcher
        .quotas()
        .chargeRefusals(Account.of(source), 1); // So that a flood of these is slowed too.
    dispatcher
        .pipelines()
        .admission
        .whyNotServed(source)
        .thenAcceptAsync(why -> send(why, client), dispatcher.loopContext().loop());
  }

  private static void send(Optional<String> whyNot, ClientLeg client) {
    byte[] body = (whyNot.orElse("ready") + "\n").getBytes(UTF_8);
    HttpHeaders headers =
        new DefaultHttpHeaders()
            .add("Content-Type", "text/plain; charset=utf-8")
            .addInt("Content-Length", body.length);
    HttpResponseStatus status =
        whyNot.isEmpty() ? HttpResponseStatus.OK : HttpResponseStatus.SERVICE_UNAVAILABLE;
    client.respond(new ResponseHead(status, headers, ResponseHead.Framing.LENGTH));
    client.write(Unpooled.wrappedBuffer(body));
    client.end(EmptyHttpHeaders.INSTANCE);
  }
}

package dev.postern.engine.server;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.ConnectionLogin;
import dev.postern.engine.http.Http2Endpoint;
import dev.postern.engine.http.Http2Leg;
import dev.postern.engine.http.Http2Translation;
import dev.postern.engine.http.ResponseHead;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Stream;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One request on an HTTP/2 connection from a sandbox. */
final class Http2ClientLeg extends Http2Leg implements ClientLeg {
  private final Http2Endpoint endpoint;
  private final ConnectionLogin login;
  private @Nullable Runnable onOver;
  private @Nullable Future<?> linger;

  /** {@code onOver} runs once, when the response has ended or never will. */
  Http2ClientLeg(
      Http2Endpoint endpoint, Http2Stream stream, ConnectionLogin login, Runnable onOver) {
    super(endpoint, stream);
    this.endpoint = endpoint;
    this.login = login;
    this.onOver = onOver;
  }

  void begin(Listener listener, long length, @Nullable HttpHeaders trailers) {
    expectLength(length);
    listen(listener);
    if (trailers != null) {
      receiveEnd(trailers);
    }
  }

  @Override
  public ConnectionLogin login() {
    return login;
  }

  @Override
  public void inform(ResponseHead interim) {
    writeHeaders(Http2Translation.block(interim), false);
  }

  @Override
  public void respond(ResponseHead head) {
    writeHeaders(Http2Translation.block(head), head.framing() == ResponseHead.Framing.NONE);
  }

  @Override
  public void end(HttpHeaders trailers) {
    stopListening();
    super.end(trailers);
    over();
    if (!hasReceivedEnd() && isOpen()) {
      // Some clients drop the response if they are told at once to stop sending.
      linger =
          endpoint
              .context()
              .executor()
              .schedule(
                  () -> resetOnceSent(Http2Error.NO_ERROR),
                  Linger.TIME.toMillis(),
                  TimeUnit.MILLISECONDS);
    }
  }

  /** For a tunnel, whose client may go on sending. */
  void endOutput() {
    super.end(EmptyHttpHeaders.INSTANCE);
  }

  @Override
  public void endInDoubt() {
    stopListening();
    resetOnceSent(Http2Error.INTERNAL_ERROR);
    over();
  }

  @Override
  public void abort() {
    stopListening();
    endpoint.context().channel().flush(); // A reset drops the data that still waits.
    reset(Http2Error.INTERNAL_ERROR);
    over();
  }

  @Override
  protected void receiveHeaders(Http2Headers block, boolean ended) throws Refused {
    receiveTrailers(block, ended);
  }

  @Override
  protected Reason peerFault() {
    return Reason.BAD_REQUEST;
  }

  @Override
  protected void onClosed() {
    if (linger != null) {
      linger.cancel(false);
    }
    over();
  }

  private void over() {
    Runnable last = onOver;
    onOver = null;
    if (last != null) {
      last.run();
    }
  }
}

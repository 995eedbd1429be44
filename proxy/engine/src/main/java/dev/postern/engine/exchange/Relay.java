package dev.postern.engine.exchange;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.Leg;
import dev.postern.engine.http.OriginLeg;
import dev.postern.engine.inspect.Inspection;
import dev.postern.engine.quota.HeaderMemoryBudget;
import dev.postern.engine.quota.RequestPermit;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;
import org.jspecify.annotations.Nullable;

/**
 * Joins a client's leg to an origin's. It carries the request's body itself, and leaves the
 * response to a {@link Download}. The request is over when its response is, or when either side
 * breaks.
 */
final class Relay implements Leg.Listener {
  private final Exchange exchange;
  private final ClientLeg client;
  private final RequestPermit permit;
  private Pipe upload;
  private @Nullable Download download;
  private @Nullable HeldRequest held;
  private @Nullable Runnable onUploadEnd;
  private long uploaded;
  private boolean moved;
  private boolean hasTrailers;

  Relay(Exchange exchange, ClientLeg client) {
    this.exchange = exchange;
    this.client = client;
    this.permit = exchange.permit;
    this.upload = new Pipe(client, permit);
    permit.watch(client, null);
  }

  long uploadedBytes() {
    return uploaded;
  }

  boolean hasTrailers() {
    return hasTrailers;
  }

  /** Keeps the body, and shows it as it comes. */
  void showTo(HeldRequest request) {
    held = request;
    upload.holdUpTo(request.maxBytes());
    showBody();
  }

  void whenUploadEnds(Runnable action) {
    onUploadEnd = action;
  }

  void begin(OriginLeg origin, OutgoingRequest request) {
    AppliedCredential credentials = request.credential();
    Download started = new Download(exchange, this, origin, client, credentials);
    download = started;
    permit.watch(client, origin);
    moved();
    origin.send(request.head(), started);
    if (download == started && started.holdsOrigin()) {
      Pipe.Sink signed =
          FilteredSink.before(
              new ToOrigin(origin, credentials), credentials.uploadFilter(), exchange);
      upload.connect(
          FilteredSink.before(signed, exchange.fromInspection(Inspection::uploadFilter), exchange));
    }
  }

  /** The request has ended, and the client's WebSocket frames follow as a second body. */
  void switchProtocol(OriginLeg origin, AppliedCredential credentials) {
    upload.close();
    upload = new Pipe(client, permit);
    BodyFilter frames = exchange.fromInspection(Inspection::webSocketFilter);
    upload.connect(FilteredSink.before(new ToOrigin(origin, credentials), frames, exchange));
  }

  /** Lets the origin go, and drops whatever has not been passed on. */
  void stop() {
    held = null;
    upload.close();
    if (download != null) {
      download.stop();
    }
  }

  boolean hasResponded() {
    return download != null && download.hasResponded();
  }

  boolean hasMoved() {
    boolean answer = moved;
    moved = false;
    return answer;
  }

  void moved() {
    moved = true;
  }

  Pipe upload() {
    return upload;
  }

  @Override
  public void onData(ByteBuf data) {
    moved();
    uploaded += data.readableBytes();
    Refused tooLarge = exchange.uploadRefusal(uploaded);
    if (tooLarge != null) {
      data.release(); // Not a byte past the limit is passed on.
      exchange.fail(tooLarge);
      return;
    }
    upload.add(data);
    showBody();
  }

  @Override
  public void onEnd(HttpHeaders trailers) {
    try {
      hasTrailers = !trailers.isEmpty();
      if (hasTrailers) {
        permit.chargeHeaders(HeaderMemoryBudget.costOf(trailers));
      }
    } catch (Refused overloaded) {
      exchange.fail(overloaded);
      return;
    }
    upload.end(OverrideHeaders.withoutOverrides(trailers));
    showBody();
    Runnable waiting = onUploadEnd;
    onUploadEnd = null;
    if (waiting != null) {
      waiting.run();
    }
  }

  @Override
  public void onWritable() {
    moved();
    if (download != null) {
      download.pump();
    }
  }

  @Override
  public void onBroken(Refused why) {
    exchange.fail(why);
  }

  @Override
  public void onGone() {
    stop();
    exchange.consent.leave(false);
    exchange.close(false);
  }

  private void showBody() {
    if (held != null) {
      held.look(upload.waiting(), upload.hasEnded() || exchange.head().bodyless());
    }
  }

  private final class ToOrigin implements Pipe.Sink {
    private final OriginLeg origin;
    private final AppliedCredential credentials;

    ToOrigin(OriginLeg origin, AppliedCredential credentials) {
      this.credentials = credentials;
      this.origin = origin;
    }

    @Override
    public boolean isWritable() {
      return origin.isWritable();
    }

    @Override
    public void write(ByteBuf data) {
      exchange.audit.record().addBytesUp(data.readableBytes());
      origin.write(data);
    }

    @Override
    public void end(HttpHeaders trailers) {
      credentials.cleanTrailers(trailers);
      origin.end(trailers);
    }
  }
}

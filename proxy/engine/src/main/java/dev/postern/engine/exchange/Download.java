package dev.postern.engine.exchange;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.credential.Scrubber;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.OriginLeg;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.http.ResponseHead.Framing;
import dev.postern.engine.inspect.Inspection;
import dev.postern.engine.inspect.ResponseFilter;
import dev.postern.engine.quota.HeaderMemoryBudget;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import org.jspecify.annotations.Nullable;

/** One response, from the origin's leg to the client's. A released leg sends no more events. */
final class Download implements OriginLeg.Listener {
  /** HTTP/2's flow control does not cover 1xx responses, so their number is limited. */
  private static final int MAX_INTERIM_RESPONSES = 64;

  private final Exchange exchange;
  private final Relay relay;
  private final ClientLeg client;
  private final AppliedCredential credentials;
  private final @Nullable Scrubber scrubber;
  private final RequestRecord record;
  private final Pipe body;
  private @Nullable OriginLeg origin;
  private @Nullable ResponseHead response;
  private @Nullable ScrubbingSink scrubbing;
  private long coveredHeadBytes = HeaderMemoryBudget.FREE_BYTES; // As much as the request has free.
  private int interimResponses;
  private boolean responded;
  private boolean sawData;
  private boolean inDoubt;

  Download(
      Exchange exchange,
      Relay relay,
      OriginLeg origin,
      ClientLeg client,
      AppliedCredential credentials) {
    this.exchange = exchange;
    this.relay = relay;
    this.origin = origin;
    this.client = client;
    this.credentials = credentials;
    this.scrubber = credentials.scrubber();
    this.record = exchange.audit.record();
    this.body = new Pipe(origin, exchange.permit);
  }

  boolean holdsOrigin() {
    return origin != null;
  }

  boolean hasResponded() {
    return responded;
  }

  void pump() {
    body.pump();
  }

  void stop() {
    body.close();
    if (scrubbing != null) {
      scrubbing.close();
    }
    releaseOrigin();
  }

  @Override
  public void onHeadSize(long textBytes, int fields) {
    long more = textBytes + (long) fields * HeaderMemoryBudget.FIELD_BYTES - coveredHeadBytes;
    if (more > 0) {
      coveredHeadBytes += more;
      try {
        exchange.permit.chargeHeaders(more);
      } catch (Refused overloaded) {
        exchange.fail(overloaded);
      }
    }
  }

  @Override
  public void onInterim(ResponseHead interim) {
    relay.moved();
    if (++interimResponses > MAX_INTERIM_RESPONSES) {
      violated("The server sent too many interim responses.");
    } else {
      client.inform(scrubber == null ? interim : scrubber.mask(interim));
    }
  }

  @Override
  public void onResponse(ResponseHead head) {
    relay.moved();
    credentials.answered(head.code());
    PageLinks.useRequestPath(exchange.head(), head.headers());
    if (scrubber == null) {
      relay(head, new ToClient(), false);
      return;
    }
    try {
      if (scrubber.needsAnother(head)) {
        abandon();
        exchange.sendAgain(Scrubber.uncheckableRange());
        return;
      }
      Scrubber.Scrubbed scrubbed = scrubber.response(head);
      ResponseFilter inspector = exchange.fromInspection(Inspection::responseFilter);
      BodyFilter filter = inspector == null ? null : inspector.open(scrubbed.head());
      scrubbing =
          new ScrubbingSink(
              scrubbed.body(),
              FilteredSink.before(new ToClient(), filter, exchange),
              exchange.permit,
              exchange.loop(),
              this::pump,
              exchange::fail);
      // Until the head has gone, the client can still be told why. A stream's head cannot wait.
      boolean headWaits = scrubbed.mayBeRefused() && head.framing() == Framing.LENGTH;
      relay(scrubbed.head(), scrubbing, headWaits);
    } catch (Refused unreadable) {
      exchange.fail(unreadable);
    }
  }

  private void relay(ResponseHead head, Pipe.Sink sink, boolean headWaits) {
    response = head;
    if (head.switchesProtocol() && origin != null) {
      relay.switchProtocol(origin, credentials);
    }
    if (!headWaits) {
      respond();
    }
    body.connect(sink);
  }

  private void respond() {
    if (!responded && response != null) {
      responded = true;
      record.status(response.code());
      exchange.audit.originResponded();
      client.respond(response);
    }
  }

  @Override
  public void onData(ByteBuf data) {
    relay.moved();
    sawData = true;
    if (response == null || (response.framing() == Framing.NONE && !response.switchesProtocol())) {
      data.release();
      violated("The server sent a body where none may be.");
    } else {
      body.add(data);
    }
  }

  @Override
  public void onEnd(HttpHeaders trailers) {
    if (response == null || isShortOfItsLength(response)) {
      violated("The response was cut short.");
      return;
    }
    relay.upload().close();
    releaseOrigin();
    if (scrubber != null) {
      scrubber.mask(trailers);
    }
    body.end(trailers);
  }

  @Override
  public void onEndInDoubt() {
    inDoubt = true;
    onEnd(EmptyHttpHeaders.INSTANCE);
  }

  @Override
  public void onWritable() {
    relay.moved();
    relay.upload().pump();
  }

  @Override
  public void onGone() {
    onBroken(
        new Refused(
            Reason.UPSTREAM_PROTOCOL, "The server broke off before its response was complete."));
  }

  @Override
  public void onBroken(Refused general) {
    Refused why = origin == null ? general : origin.explain(general);
    if (response != null || interimResponses > 0) {
      exchange.fail(why);
      return;
    }
    boolean turnedAway = origin != null && origin.wasTurnedAway();
    abandon();
    exchange.unanswered(why, turnedAway);
  }

  /** Leaves the request's end in place for another attempt. */
  private void abandon() {
    relay.upload().connect(null);
    stop();
  }

  private void releaseOrigin() {
    OriginLeg leg = origin;
    origin = null;
    if (leg != null) {
      exchange.permit.watch(client, null);
      leg.release();
    }
  }

  private void violated(String detail) {
    exchange.fail(new Refused(Reason.UPSTREAM_PROTOCOL, detail));
  }

  /** Netty lets an HTTP/2 response that has a length end with no data at all. */
  private boolean isShortOfItsLength(ResponseHead head) {
    return head.framing() != Framing.NONE
        && !sawData
        && !"0".equals(head.headers().get(HttpHeaderNames.CONTENT_LENGTH, "0"));
  }

  private final class ToClient implements Pipe.Sink {
    @Override
    public boolean isWritable() {
      // A WebSocket's client may have closed first, and is then never writable again. What is left
      // after the origin's end is small, so it need not wait.
      return client.isWritable()
          || (origin == null && response != null && response.switchesProtocol());
    }

    @Override
    public void write(ByteBuf data) {
      respond();
      relay.moved();
      record.addBytesDown(data.readableBytes());
      client.write(data);
    }

    @Override
    public void end(HttpHeaders trailers) {
      respond();
      if (!trailers.isEmpty()) {
        exchange.close(true, () -> client.end(trailers));
        return;
      }
      exchange.close(!inDoubt);
      if (inDoubt) {
        client.endInDoubt();
      } else {
        client.end(trailers);
      }
    }
  }
}

package dev.postern.engine.exchange;

import dev.postern.core.git.PushReader;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.Leg;
import dev.postern.engine.http.OriginLeg;
import dev.postern.engine.http.RequestHead;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Joins a client's leg to an origin's. It carries the request's body itself, and leaves the
 * response to a {@link Download}. The request is over when its response is, or when either side
 * breaks.
 */
final class Relay implements Leg.Listener {
  /** How a relay ends. */
  interface Outcome {
    void ended(boolean complete);

    /** The response is complete but for its trailers, which this must send. */
    void endWith(HttpHeaders trailers);

    /** The origin broke off before a byte of response. The relay may begin again. */
    void unanswered(Refused why, boolean turnedAway);

    /** The response was dropped, and the request changed to ask for another. */
    void sendAgain(Refused otherwise);

    void fail(Refused why);
  }

  private final Executor loop;
  private final ClientLeg client;
  private final RequestRecord record;
  private final RequestPermit permit;
  private final HeaderMemoryBudget headerBudget;
  private final Outcome outcome;
  private Pipe upload;
  private @Nullable Download download;
  private @Nullable PushGate gate;
  private @Nullable Runnable onUploadEnd;
  private long uploaded;
  private long maxUpload = Long.MAX_VALUE;
  private boolean moved = true;
  private long lastMovedNanos;

  Relay(
      Executor loop,
      ClientLeg client,
      RequestRecord record,
      RequestPermit permit,
      HeaderMemoryBudget headerBudget,
      Outcome outcome) {
    this.headerBudget = headerBudget;
    this.permit = permit;
    this.loop = loop;
    this.client = client;
    this.record = record;
    this.outcome = outcome;
    this.upload = new Pipe(client, permit);
    permit.watch(client, null);
  }

  /** Counts what has come already, too. Not a byte past the limit is passed on. */
  void limitUpload(long bytes, long declared) throws Refused {
    maxUpload = bytes;
    if (Math.max(uploaded, declared) > bytes) {
      throw tooLarge();
    }
  }

  /** Shows the gate the body as it comes, until it has a verdict. */
  void showTo(PushGate newGate) {
    gate = newGate;
    upload.holdUpTo(PushReader.MAX_BYTES);
    showGate();
  }

  void whenUploadEnds(Runnable action) {
    onUploadEnd = action;
  }

  void begin(OriginLeg origin, RequestHead head, CredentialStage credentials) {
    Download started = new Download(this, origin, client, credentials, record, outcome);
    download = started;
    permit.watch(client, origin);
    moved();
    origin.send(head, started);
    if (download == started && started.holdsOrigin()) {
      upload.connect(new ToOrigin(origin, credentials));
    }
  }

  /** The request has ended, and the client's WebSocket frames follow as a second body. */
  void switchProtocol(OriginLeg origin, CredentialStage credentials) {
    upload.close();
    upload = new Pipe(client, permit);
    upload.connect(new ToOrigin(origin, credentials));
  }

  /** Lets the origin go, and drops whatever has not been passed on. */
  void stop() {
    gate = null;
    upload.close();
    if (download != null) {
      download.stop();
    }
  }

  boolean hasResponded() {
    return download != null && download.hasResponded();
  }

  long idleNanos(long nowNanos) {
    if (moved) {
      moved = false;
      lastMovedNanos = nowNanos;
    }
    return nowNanos - lastMovedNanos;
  }

  void moved() {
    moved = true;
  }

  Executor loop() {
    return loop;
  }

  RequestPermit permit() {
    return permit;
  }

  HeaderMemoryBudget headerBudget() {
    return headerBudget;
  }

  Pipe upload() {
    return upload;
  }

  @Override
  public void onData(ByteBuf data) {
    moved();
    uploaded += data.readableBytes();
    if (uploaded > maxUpload) {
      data.release();
      outcome.fail(tooLarge());
      return;
    }
    upload.add(data);
    showGate();
  }

  @Override
  public void onEnd(HttpHeaders trailers) {
    if (!trailers.isEmpty() && !headerBudget.add(HeaderMemoryBudget.costOf(trailers))) {
      outcome.fail(HeaderMemoryBudget.exhausted());
      return;
    }
    upload.end(OverrideHeaders.withoutOverrides(trailers));
    showGate();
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
    outcome.fail(why);
  }

  @Override
  public void onGone() {
    stop();
    outcome.ended(false);
  }

  private void showGate() {
    if (gate != null) {
      gate.look(upload.waiting(), upload.hasEnded(), () -> gate = null);
    }
  }

  private Refused tooLarge() {
    return new Refused(
        Reason.UPLOAD_TOO_LARGE,
        "Rule \"%s\" allows uploads of %d bytes at most.".formatted(record.rule(), maxUpload));
  }

  private final class ToOrigin implements Pipe.Sink {
    private final OriginLeg origin;
    private final CredentialStage credentials;

    ToOrigin(OriginLeg origin, CredentialStage credentials) {
      this.credentials = credentials;
      this.origin = origin;
    }

    @Override
    public boolean isWritable() {
      return origin.isWritable();
    }

    @Override
    public void write(ByteBuf data) {
      record.addBytesUp(data.readableBytes());
      origin.write(data);
    }

    @Override
    public void end(HttpHeaders trailers) {
      credentials.cleanTrailers(trailers);
      origin.end(trailers);
    }
  }
}

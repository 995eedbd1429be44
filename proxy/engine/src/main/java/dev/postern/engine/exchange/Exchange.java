package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Policy;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.consent.Grant;
import dev.postern.engine.exchange.Connector.Connected;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.ConnectionLogin;
import dev.postern.engine.http.Leg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.inspect.Inspection;
import dev.postern.engine.quota.HeaderMemoryBudget;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The scope of one HTTP request: the ends of its pipeline, and the ways in which it can finish. */
public final class Exchange extends RequestScope {
  /** A target is kept whole, as a path, and in the audit record. */
  private static final int TARGET_COPIES = 3;

  final Consent consent;

  private final RequestHead head;
  private final ClientLeg client;
  private final Relay relay;
  private @Nullable CompletableFuture<Boolean> uploadEnd;
  private @Nullable AuthorizedRequest authorized;
  private List<Inspection> inspections = List.of();
  private @Nullable OutgoingRequest sent;
  private boolean mayRetry = true;
  private boolean reused;

  Exchange(
      Dispatcher dispatcher, ConnectionInfo connectionInfo, RequestHead head, ClientLeg client) {
    super(dispatcher, connectionInfo, head.method());
    this.head = head;
    this.client = client;
    this.relay = new Relay(this, client);
    this.consent = new Consent(audit, loop());
  }

  /** Where the client's leg delivers the rest of the request. */
  public Leg.Listener upload() {
    return relay;
  }

  public void start() {
    pipelines.request.run(this, connectionInfo);
  }

  /** As {@link #start}, but nothing is decided or sent until the client has ended the request. */
  public void startOnceEnded() {
    CompletableFuture<Boolean> end = new CompletableFuture<>();
    uploadEnd = end;
    relay.whenUploadEnds(() -> end.complete(true));
    audit.nameCaller(connectionInfo);
    start();
  }

  Result<ConnectionInfo> admit(ConnectionInfo from) throws Refused {
    try {
      acquirePermit();
      long line = head.method().length() + (long) TARGET_COPIES * head.target().length();
      permit.chargeHeaders(line + HeaderMemoryBudget.costOf(head.headers()));
    } catch (Refused overloaded) {
      audit.nameCaller(from);
      throw overloaded;
    }
    return uploadEnd == null ? Result.of(from) : Result.after(uploadEnd, ended -> from);
  }

  void relay(Connected connected) {
    reused = connected.origin().isReused();
    relay.begin(connected.origin(), connected.request());
  }

  RequestHead head() {
    return head;
  }

  ConnectionLogin login() {
    return client.login();
  }

  long uploadedBytes() {
    return relay.uploadedBytes();
  }

  boolean hasTrailers() {
    return relay.hasTrailers();
  }

  void decided(AuthorizedRequest request) {
    authorized = request;
  }

  void sending(OutgoingRequest request) throws Refused {
    sent = request;
    requireMasking();
  }

  /** Only for the stages after authorization. */
  AuthorizedRequest request() {
    return Objects.requireNonNull(authorized);
  }

  /** Shows them the body as it comes. A client that expects 100 Continue is told to send it. */
  CompletableFuture<Boolean> holdFor(List<Inspection> more) {
    inspections = Stream.concat(inspections.stream(), more.stream()).toList();
    HeldRequest held = new HeldRequest(more);
    relay.showTo(held);
    if (!held.passed().isDone()
        && head.headers().contains(HttpHeaderNames.EXPECT, HttpHeaderValues.CONTINUE, true)) {
      head.headers().remove(HttpHeaderNames.EXPECT);
      client.inform(
          new ResponseHead(
              HttpResponseStatus.CONTINUE, new DefaultHttpHeaders(), ResponseHead.Framing.NONE));
    }
    return held.passed();
  }

  /** The first answer that an inspection of this request gives. No two give one. */
  <T> @Nullable T fromInspection(Function<Inspection, @Nullable T> question) {
    for (Inspection inspection : inspections) {
      T answer = question.apply(inspection);
      if (answer != null) {
        return answer;
      }
    }
    return null;
  }

  /** The origin broke off before a byte of response. */
  void unanswered(Refused why, boolean turnedAway) {
    if (mayRetry && (reused || turnedAway)) {
      mayRetry = false;
      // The origin may have closed an idle connection just as it was taken from the pool.
      sendAgain(why);
    } else {
      fail(why);
    }
  }

  void sendAgain(Refused otherwise) {
    if (sent != null && sent.replayable()) {
      pipelines.retry.run(this, sent);
    } else {
      fail(otherwise);
    }
  }

  @Override
  void fail(Refused why) {
    if (isClosed()) {
      return;
    }
    consent.leave(false);
    relay.stop();
    RefusalResponse response = new RefusalResponse(why, audit.reference());
    if (!relay.hasResponded()) {
      closeRefused(why);
      response.send(head, fromInspection(one -> one.refusal(why, response.text())), client);
      return;
    }
    byte[] last = fromInspection(one -> one.refusalInResponse(why, response.text()));
    closeBroken(why);
    if (last == null) {
      client.abort();
    } else {
      client.write(Unpooled.wrappedBuffer(last));
      client.end(EmptyHttpHeaders.INSTANCE);
    }
  }

  @Override
  void cutOff(Refused why) {
    boolean responded = relay.hasResponded();
    fail(why);
    if (responded) {
      client.discard();
    }
  }

  @Override
  boolean hasMoved() {
    return relay.hasMoved() || consent.isAwaited();
  }

  @Override
  boolean hasLostGrant() {
    Grant grant = request().grant();
    return grant != null && !grant.isInForce();
  }

  @Override
  public void tick(long nowNanos) {
    if (sent != null) {
      sent.credential().keepLease();
    }
    super.tick(nowNanos);
  }

  /** Any client's policy can give the host a secret, which an unchecked response could show. */
  @Override
  void requireMasking() throws Refused {
    if (sent != null && sent.credential().lacksMasking().getAsBoolean()) {
      throw new Refused(
          Reason.SECRET_IN_RESPONSE,
          "The host has been given a credential, for which this response is not checked. Send the"
              + " request again.");
    }
  }

  @Override
  Decision reauthorize(Policy policy, Client caller, Instant now) throws Refused {
    Decision decision =
        Authorizer.reauthorize(
            request().decision(), policy, request().facts(caller, relay.uploadedBytes()), now);
    if (decision.isDenied()) {
      consent.leave(true);
    } else {
      consent.follow(decision);
    }
    return decision;
  }
}

package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Policy;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.http.RawLeg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.quota.ClientQuotas;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The scope of a CONNECT, a SOCKS request or an SNI. Tools hide the body of a refused CONNECT, so
 * one is accepted whenever it can be, with no lookup and no dial, and each request inside is
 * decided and recorded. It has a record of its own only if it is refused, carries no request, or is
 * a tunnel.
 */
public final class Connect extends RequestScope {
  private enum State {
    DECIDING,
    /** Requests inside may be allowed. */
    INTERCEPTED,
    /** Accepted only so that each request inside can be told why it is refused. */
    INTERCEPTED_TO_REFUSE,
    /** A request inside has a record, so the connection needs none. */
    CARRIED_REQUEST,
    DIALLING,
    SPLICED
  }

  private final ClientQuotas quotas;
  private final @Nullable RequestHead head;
  private Authority target;
  private TunnelResponder responder;
  private State state = State.DECIDING;
  private boolean denied;
  private @Nullable Splice splice;

  /** {@code head} is null where the client asked by SOCKS or by SNI. */
  Connect(
      Dispatcher dispatcher,
      ConnectionInfo connectionInfo,
      @Nullable RequestHead head,
      Authority target,
      TunnelResponder responder) {
    super(dispatcher, connectionInfo, "CONNECT");
    this.quotas = dispatcher.quotas();
    this.head = head;
    this.target = target;
    this.responder = responder;
    audit.target(Scheme.HTTPS, target);
  }

  public static Authority targetOf(RequestHead head) throws Refused {
    if (!head.bodyless()) {
      throw Refused.badRequest("A CONNECT cannot have a body.");
    }
    return Authority.parse(head.target(), 0);
  }

  public void start() {
    pipelines.connect.run(this, connectionInfo);
  }

  public boolean looksAllowed() {
    return state == State.INTERCEPTED;
  }

  /**
   * Over HTTP/2, git on libcurl 7.84 to 8.4 hangs for good if the window closes within the last 2
   * KiB of a large request. Git does not name its libcurl, and sends one request at a time anyway.
   */
  public boolean needsHttp1() {
    return head != null && head.headers().get(HttpHeaderNames.USER_AGENT, "").startsWith("git/");
  }

  public void carriesRequest() {
    state = State.CARRIED_REQUEST;
  }

  /** The client's connection has closed, or must. {@code why} is null if nothing went wrong. */
  public void clientClosed(@Nullable Refused why) {
    // Once spliced, the legs report their own end.
    if (state == State.SPLICED || state == State.CARRIED_REQUEST || isClosed()) {
      return;
    }
    if (why != null && !denied) {
      audit.failed(why);
    }
    close(why == null && state != State.DIALLING);
  }

  Authority target() {
    return target;
  }

  /**
   * For {@code destination: sni}: says yes, and puts the name that follows in the address's place.
   */
  Result<ConnectionInfo> learnName(Caller caller) {
    if (!caller.client().terms().namesBySni() || target.host().address() == null) {
      return Result.of(connectionInfo);
    }
    audit.record().status(200);
    return Result.after(
        responder.readName(),
        named -> {
          target = new Authority(named.host(), target.port());
          responder = named.responder();
          audit.target(Scheme.HTTPS, target);
          return connectionInfo;
        });
  }

  void open(Authorized authorized) {
    if (authorized.decision().isTunnel()) {
      state = State.DIALLING;
      audit.record().tunnelled();
      pipelines.tunnel.run(this, authorized);
    } else {
      intercept(State.INTERCEPTED);
    }
  }

  Result<Authorized> admit(Authorized authorized) throws Refused {
    acquirePermit();
    return Result.of(authorized);
  }

  void splice(Channel origin) {
    state = State.SPLICED;
    audit.record().status(200);
    responder.splice(
        client -> {
          Splice joined = new Splice(this, client, new RawLeg(origin));
          splice = joined;
          joined.start();
        });
  }

  void ended(boolean complete) {
    if (!isClosed()) {
      close(complete);
      stopSplice();
    }
  }

  @Override
  void fail(Refused why) {
    if (isClosed()) {
      return;
    }
    if (state == State.SPLICED) {
      closeBroken(why);
      stopSplice();
    } else if (state == State.DECIDING
        && !responder.refusesOutright(why, target)
        && !isRefusedCertificate(why)
        && quotas.hasDeniedCertificates(connectionInfo.account())) {
      denied = !why.reason().isError();
      audit.failed(why);
      intercept(State.INTERCEPTED_TO_REFUSE);
    } else if (state == State.DECIDING || state == State.DIALLING) {
      closeRefused(why);
      RefusalResponse response = new RefusalResponse(why, audit.reference());
      responder.refuse(why, client -> response.send(head, null, client));
    } else {
      audit.failed(why);
    }
  }

  @Override
  boolean hasMoved() {
    return splice != null && splice.hasMoved();
  }

  @Override
  Decision reauthorize(Policy policy, Client client, Instant now) {
    long uploaded = splice == null ? 0 : splice.uploadedBytes();
    return Authorizer.reauthorizeTunnel(policy, target, uploaded, now);
  }

  /** Whoever shows a certificate is a tunnel's own software, which reads the CONNECT's status. */
  private boolean isRefusedCertificate(Refused why) {
    return why.reason() == Reason.UNKNOWN_CLIENT && !connectionInfo.evidence().chain().isEmpty();
  }

  private void intercept(State next) {
    state = next;
    audit.record().status(200);
    responder.intercept(target);
  }

  private void stopSplice() {
    if (splice != null) {
      splice.stop();
    }
  }
}

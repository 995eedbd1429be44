package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Scheme;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.Verdict;
import dev.postern.engine.http.RequestHead;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A CONNECT. Tools hide the body of a refused one, so it is accepted whenever it can be, with no
 * lookup and no dial, and each request inside is judged and recorded. The CONNECT has a record of
 * its own only if it is refused or carries no request, or if a rule says to pass it through unread.
 */
public final class Connect {
  private final EventLoopContext loopContext;
  private final ConnectionInfo connectionInfo;
  private final @Nullable RequestHead head;
  private final RequestAudit requestAudit;
  private @Nullable Passthrough passthrough;
  private boolean carriedRequest;

  /** {@code head} is null where the client asked by SOCKS or by SNI. */
  public Connect(
      EventLoopContext loopContext, ConnectionInfo connectionInfo, @Nullable RequestHead head) {
    this.loopContext = loopContext;
    this.connectionInfo = connectionInfo;
    this.head = head;
    this.requestAudit = new RequestAudit(loopContext.services(), connectionInfo, head);
    requestAudit.record().method("CONNECT");
  }

  public static Authority target(RequestHead head) throws Refused {
    if (!head.bodyless()) {
      throw new Refused(Reason.BAD_REQUEST, "A CONNECT cannot have a body.");
    }
    return Authority.parse(head.target(), 0);
  }

  public void start(Authority target, TunnelResponder opening) {
    requestAudit.record().target(Scheme.HTTPS, target);
    Stages stages =
        new Stages(
            loopContext,
            requestAudit,
            why -> {
              if (opening.refusesOutright(why, target)
                  || !loopContext
                      .services()
                      .quotas()
                      .hasDeniedCertificates(connectionInfo.source())) {
                refuse(why, opening);
              } else {
                requestAudit.failed(why);
                intercept(target, opening);
              }
            });
    stages.admit(
        connectionInfo,
        caller -> {
          Policy policy = loopContext.services().policyOf(caller);
          requestAudit.under(policy);
          Rule tunnel = policy.tunnelTo(target, loopContext.services().clock().instant());
          if (tunnel == null) {
            judgeHost(policy, caller, target);
            intercept(target, opening);
          } else {
            passThrough(policy, tunnel, caller, target, opening);
          }
        });
  }

  /** Whether requests inside may be allowed, as far as the target tells. */
  public boolean looksAllowed() {
    Verdict verdict = requestAudit.record().decision();
    return verdict == Verdict.ALLOW || verdict == Verdict.WOULD_DENY;
  }

  /**
   * Over HTTP/2, git on libcurl 7.84 to 8.4 hangs for good if the window closes within the last 2
   * KiB of a large request. Git does not name its libcurl, and sends one request at a time anyway.
   */
  public boolean needsHttp1() {
    return head != null && head.headers().get(HttpHeaderNames.USER_AGENT, "").startsWith("git/");
  }

  public void carriesRequest() {
    carriedRequest = true;
  }

  /** {@code why} is null if nothing went wrong. */
  public void closed(@Nullable Refused why) {
    if (passthrough != null) {
      passthrough.clientLeft();
      return;
    }
    if (carriedRequest || requestAudit.isClosed()) {
      return;
    }
    if (why != null && requestAudit.record().decision() != Verdict.DENY) {
      requestAudit.failed(why);
    }
    requestAudit.close(why == null);
  }

  private void intercept(Authority target, TunnelResponder opening) {
    if (requestAudit.record().status() == 0) {
      requestAudit.record().status(200);
      opening.intercept(target);
    }
  }

  private void passThrough(
      Policy policy, Rule rule, Client caller, Authority target, TunnelResponder opening) {
    requestAudit.decided(new Decision.Allow(rule));
    requestAudit.record().tunnelled();
    try {
      loopContext.services().rateLimiter().take(caller, policy, rule);
    } catch (Refused why) {
      refuse(why, opening);
      return;
    }
    passthrough =
        new Passthrough(
            loopContext,
            connectionInfo,
            caller,
            target,
            rule,
            requestAudit,
            why -> refuse(why, opening));
    passthrough.start(opening);
  }

  private void refuse(Refused why, TunnelResponder opening) {
    requestAudit.refused(why);
    opening.refuse(why, client -> requestAudit.answer(why, head, client));
  }

  /** Throws if the host looks denied. Only a request can be allowed. */
  private void judgeHost(Policy policy, Client caller, Authority target) throws Refused {
    Decision decision = probe(policy, caller, target, loopContext.services().clock().instant());
    if (!(decision instanceof Decision.Deny deny)) {
      requestAudit.decided(decision);
    } else if (deny.refusal().reason() == Reason.METHOD_NOT_ALLOWED
        || deny.refusal().reason() == Reason.PATH_NOT_ALLOWED) {
      requestAudit.record().decision(Verdict.ALLOW, null);
    } else {
      requestAudit.decided(decision);
      throw deny.refusal();
    }
  }

  /** What the plainest request to the host would be told. */
  static Decision probe(Policy policy, Client caller, Authority target, Instant now)
      throws Refused {
    Request request =
        new Request(Scheme.HTTPS, target, "GET", RequestPath.parse("/"), List.of(), false);
    return policy.decide(request, now, caller.extraHosts());
  }
}

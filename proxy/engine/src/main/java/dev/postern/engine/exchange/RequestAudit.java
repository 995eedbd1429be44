package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Policy;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.audit.Verdict;
import dev.postern.engine.exchange.ConnectionInfo.Tunnel;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.RequestHead;
import java.net.InetAddress;
import java.util.HexFormat;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** One request's audit record, from its first byte until it is written, which happens once. */
final class RequestAudit {
  private static final long LONG_RUNNING_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final Services services;
  private final InetAddress source;
  private final RequestRecord record;
  private final long startNanos = System.nanoTime();
  private @Nullable String contact;
  private @Nullable PushGate push;
  private boolean intended;
  private boolean goneOut;
  private boolean announced;
  private boolean closed;

  RequestAudit(Services services, ConnectionInfo connectionInfo, @Nullable RequestHead head) {
    this.services = services;
    this.source = connectionInfo.source();
    String id = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
    record = new RequestRecord(id, connectionInfo.source());
    if (head != null) {
      record.method(head.method());
    }
    Tunnel tunnel = connectionInfo.tunnel();
    if (tunnel != null) {
      record.target(tunnel.scheme(), tunnel.target());
    }
  }

  RequestRecord record() {
    return record;
  }

  boolean isClosed() {
    return closed;
  }

  Refused auditIsDown() {
    return new Refused(
        Reason.AUDIT_UNAVAILABLE,
        services.audit().available()
            ? "The audit log has no room for more of this sandbox's requests."
            : "The audit log cannot be written.");
  }

  /** Call this before the dial. From then on the request gets a record, even after a kill. */
  void recordIntent() throws Refused {
    if (!services.audit().intend(record)) {
      throw auditIsDown();
    }
    intended = true;
  }

  /** What has no intent yet must go no further while the log would not take its record. */
  boolean isRecordable() {
    return intended || services.audit().accepts(record);
  }

  /** The disk's quota goes by identity, so before that is known only an outage stops a request. */
  boolean mayProceed() {
    return record.client() == null ? services.audit().available() : isRecordable();
  }

  /** From here on the origin may have seen the request. */
  void goesOut() {
    goneOut = true;
  }

  void answersPushThrough(PushGate gate) {
    push = gate;
  }

  /** For what is refused before it is admitted: names the caller if that takes no wait. */
  void nameCaller(ConnectionInfo connectionInfo) {
    CompletableFuture<Client> caller =
        services.authenticator().authenticate(source, connectionInfo.password());
    if (caller.isDone() && !caller.isCompletedExceptionally()) {
      record.client(caller.join());
    }
  }

  void under(Policy policy) {
    record.policy(policy.name(), policy.hash());
    contact = policy.contact();
  }

  void decided(Decision decision) {
    if (decision instanceof Decision.Allow allow) {
      record.rule(allow.rule().name());
      record.decision(Verdict.ALLOW, null);
    } else if (decision instanceof Decision.WouldDeny wouldDeny) {
      record.decision(Verdict.WOULD_DENY, wouldDeny.refusal().reason());
    } else if (decision instanceof Decision.Deny deny) {
      record.rule(deny.rule());
      failed(deny.refusal());
    }
  }

  void failed(Refused why) {
    record.decision(why.reason().isError() ? Verdict.ERROR : Verdict.DENY, why.reason());
  }

  /** Writes a {@code start} record if the request has been open for long. */
  void announceIfLong(long nowNanos) {
    if (!announced && !closed && nowNanos - startNanos >= LONG_RUNNING_NANOS && isRecordable()) {
      announced = true;
      if (!intended) {
        services.audit().intend(record); // Or a kill would leave this start with no end.
      }
      write(brief -> services.audit().start(record, brief));
    }
  }

  /** Answers with a refusal, and closes. */
  void refuse(Refused why, @Nullable RequestHead head, ClientLeg client) {
    refused(why);
    answer(why, head, client);
  }

  void refused(Refused why) {
    failed(why);
    record.status(why.status());
    close(true);
  }

  void answer(Refused why, @Nullable RequestHead head, ClientLeg client) {
    new RefusalResponse(why, record, contact, push, goneOut).send(head, client);
  }

  void close(boolean complete) {
    if (closed) {
      return;
    }
    closed = true;
    if (record.decision() == null) {
      record.decision(Verdict.DENY, Reason.BAD_REQUEST); // The client left before any decision.
    }
    record.finish(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos), complete);
    services.metrics().requestEnded(record);
    int bytes = 0;
    // While the log is down only what was already let through is kept, so its queue stays bounded.
    // A request with a start record was in flight too, and would look open for ever.
    if (intended || announced || (record.reason() != Reason.AUDIT_UNAVAILABLE && isRecordable())) {
      bytes = write(brief -> services.audit().request(record, brief));
    } else {
      services.audit().countUnrecorded(record);
    }
    if (!goneOut) {
      services.quotas().of(source).refusals.spend(1 + bytes / AuditLog.ORDINARY_RECORD_BYTES);
    }
  }

  /** Writes a record, briefly if the client has had too many large ones, and charges for it. */
  private int write(ToIntFunction<Boolean> log) {
    ClientQuota quota = services.quotas().of(source);
    boolean brief = quota.largeRecords.debtNanos() > 0;
    int bytes = log.applyAsInt(brief);
    if (bytes > AuditLog.ORDINARY_RECORD_BYTES && !brief) {
      quota.largeRecords.spend(bytes);
    }
    quota.auditBytes.spend(bytes);
    return bytes;
  }
}

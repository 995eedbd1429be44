package dev.postern.engine.exchange;

import dev.postern.core.identity.Account;
import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.Scheme;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Foreign;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.audit.Verdict;
import java.util.HexFormat;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** One request's audit record, from its first byte until it is written. Nothing reads it back. */
final class RequestAudit {
  private static final long LONG_RUNNING_NANOS = TimeUnit.SECONDS.toNanos(1);

  /**
   * What a refusal tells the client, so that a person can find the record.
   *
   * @param goneOut whether the origin may have seen the request
   */
  record Reference(
      String id,
      @Nullable Host host,
      @Nullable String contact,
      @Nullable String grantCommand,
      boolean goneOut) {}

  private final AuditLog log;
  private final Auditor auditor;
  private final Account account;
  private final String id = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
  private final RequestRecord record;
  private final long startNanos = System.nanoTime();
  private @Nullable Host host;
  private @Nullable String contact;
  private @Nullable String grantCommand;
  private int echoes;
  private boolean crowded;
  private boolean refusedForLog;
  private boolean intended;
  private boolean goneOut;
  private boolean announced;

  RequestAudit(Auditor auditor, ConnectionInfo from, @Nullable String method) {
    this.auditor = auditor;
    log = auditor.log();
    account = from.account();
    crowded = from.crowded();
    record = new RequestRecord(id, from.source());
    if (method != null) {
      record.method(method);
    }
    if (from.tunnel() != null) {
      target(from.tunnel().scheme(), from.tunnel().target());
    }
  }

  /** For the stages and the relay to write to. */
  RequestRecord record() {
    return record;
  }

  Reference reference() {
    return new Reference(id, host, contact, grantCommand, goneOut);
  }

  void grantedBy(@Nullable String command) {
    grantCommand = command;
  }

  /** Until it is approved, a request stands as denied, so one that is left is recorded so. */
  void awaitsApproval(boolean awaits) {
    boolean standsAsDenied = record.reason() == Reason.APPROVAL_PENDING;
    if (awaits && record.decision() == Verdict.ALLOW) {
      record.failed(Reason.APPROVAL_PENDING);
    } else if (!awaits && standsAsDenied) {
      record.decision(Verdict.ALLOW, null);
    }
  }

  void target(Scheme scheme, Authority authority) {
    host = authority.host();
    record.target(scheme, authority);
  }

  /** For what is refused before it is authenticated: names the caller if that takes no wait. */
  void nameCaller(ConnectionInfo from) {
    Client caller = auditor.recognize(from);
    if (caller != null) {
      record.client(caller);
    }
  }

  void under(Decision.PolicyVersion policy) {
    record.policy(policy.name(), policy.hash());
    contact = policy.contact();
  }

  /** Policy, hash and rule are always written together. */
  void decided(Decision decision) {
    crowded = false;
    under(decision.policy());
    record.rule(decision.ruleName());
    Refused refusal = decision.refusal();
    record.decision(
        switch (decision.effect()) {
          case ALLOW -> Verdict.ALLOW;
          case WOULD_DENY -> Verdict.WOULD_DENY;
          case DENY -> Verdict.DENY;
        },
        refusal == null ? null : refusal.reason());
    Foreign action = decision.keys().action();
    if (action != null) {
      record.foreign(decision.keys().places(), action.text());
    }
  }

  /** The record names the decision that let the request go, unless a later one ends it. */
  void endedBy(Decision later) {
    under(later.policy());
    record.rule(later.ruleName());
    if (later.keys().action() == Foreign.DENY) {
      record.foreign(later.keys().places(), Foreign.DENY.text());
    }
  }

  void failed(Refused why) {
    refusedForLog = why.reason() == Reason.AUDIT_UNAVAILABLE;
    record.failed(why.reason());
  }

  void originResponded() {
    auditor.metrics().originResponded(System.nanoTime() - startNanos);
  }

  void echoed() {
    record.scrubbed(++echoes);
  }

  void requireLog() throws Refused {
    if (!intended && !log.available()) {
      throw unavailable();
    }
  }

  /** A request with no intent yet must go no further while the log would not take its record. */
  void requireRoom() throws Refused {
    if (!isRecordable()) {
      throw unavailable();
    }
  }

  /** Call this before the dial. From then on the request gets a record, even after a kill. */
  void recordIntent() throws Refused {
    if (!log.accepts(record) || !log.intend(record)) {
      throw unavailable();
    }
    intended = true;
  }

  /** From here on the origin may have seen the request. */
  void goesOut() {
    goneOut = true;
  }

  /** Writes a {@code start} record if the request has been open for long. */
  void announceIfLong(long nowNanos) {
    if (!announced && nowNanos - startNanos >= LONG_RUNNING_NANOS && isRecordable()) {
      announced = true;
      if (!intended) {
        log.intend(record); // Or a kill would leave this start with no end.
      }
      charged(brief -> log.start(record, brief));
    }
  }

  void write(boolean complete) {
    if (record.decision() == null) {
      record.decision(Verdict.DENY, Reason.BAD_REQUEST); // The client left before any decision.
    }
    record.finish(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos), complete);
    auditor.metrics().requestEnded(record);
    // A flood of connections is otherwise slowed by keeping its slots, which a shared address
    // cannot spare.
    if (crowded && !announced && auditor.quotas().delayNanos(account) > 0) {
      auditor.connectionDropped();
      return;
    }
    int bytes = 0;
    // While the log is down only what was already let through is kept, so its queue stays bounded.
    // A request with a start record was in flight too, and would look open for ever.
    if (intended || announced || (!refusedForLog && isRecordable())) {
      bytes = charged(brief -> log.request(record, brief));
    } else {
      log.countUnrecorded(record);
    }
    if (!goneOut) {
      auditor.quotas().chargeRefusals(account, 1 + bytes / AuditLog.ORDINARY_RECORD_BYTES);
    }
  }

  private boolean isRecordable() {
    return intended || log.accepts(record);
  }

  private Refused unavailable() {
    return new Refused(
        Reason.AUDIT_UNAVAILABLE,
        log.available()
            ? "The audit log has no room for more of this sandbox's requests."
            : "The audit log cannot be written.");
  }

  /** Writes a record, briefly if the client has had too many large ones, and charges for it. */
  private int charged(ToIntFunction<Boolean> write) {
    boolean brief = auditor.quotas().needsBriefRecords(account);
    int bytes = write.applyAsInt(brief);
    auditor.quotas().chargeRecord(account, bytes, bytes > AuditLog.ORDINARY_RECORD_BYTES && !brief);
    return bytes;
  }
}

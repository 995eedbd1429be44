package dev.postern.engine.audit;

import static java.util.Objects.requireNonNullElseGet;

import dev.postern.core.identity.Client;
import dev.postern.core.identity.ExecRun;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import dev.postern.core.operation.Operation;
import dev.postern.core.refusal.Reason;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The fields of one request's audit record, and their encoding. A {@code brief} event has less of
 * the text that the client chose. Only one thread may fill the record and log it.
 */
public final class RequestRecord {
  private static final int MAX_REFS = 16;

  private final String id;
  private final InetAddress source;
  private @Nullable Client client;
  private @Nullable String policy;
  private @Nullable String policyHash;
  private @Nullable String rule;
  private @Nullable String method;
  private @Nullable Scheme scheme;
  private @Nullable Authority authority;
  private @Nullable String path;
  private @Nullable String credential;
  private @Nullable Verdict decision;
  private @Nullable Reason reason;
  private List<String> foreign = List.of();
  private @Nullable String foreignAction;
  private List<String> refs = List.of();
  private @Nullable RecordedOperations operations;
  private @Nullable Tokens tokens;
  private @Nullable String grant;
  private @Nullable String approval;
  private boolean tunnel;

  /** 0 until a response has begun. */
  private int status;

  private int scrubbed;
  private long bytesUp;
  private long bytesDown;
  private long durationMillis;
  private boolean complete;
  private Journal.@Nullable Entry intent;

  /** Caches the fields that the intent and the final record share. Their setters clear it. */
  private byte @Nullable [] encodedOpening;

  public RequestRecord(String id, InetAddress source) {
    this.id = id;
    this.source = source;
  }

  public String id() {
    return id;
  }

  public InetAddress source() {
    return source;
  }

  public void client(Client client) {
    encodedOpening = null;
    this.client = client;
  }

  public @Nullable Client client() {
    return client;
  }

  public void policy(String name, String hash) {
    encodedOpening = null;
    policy = name;
    policyHash = hash;
  }

  public @Nullable String policyHash() {
    return policyHash;
  }

  public void rule(@Nullable String rule) {
    encodedOpening = null;
    this.rule = rule;
  }

  public @Nullable String rule() {
    return rule;
  }

  public void method(String method) {
    encodedOpening = null;
    this.method = method;
  }

  public @Nullable String method() {
    return method;
  }

  public void target(Scheme scheme, Authority authority) {
    encodedOpening = null;
    this.scheme = scheme;
    this.authority = authority;
  }

  public @Nullable Scheme scheme() {
    return scheme;
  }

  public @Nullable Authority authority() {
    return authority;
  }

  /** Drops any query and hashes known secrets, so that no caller can record one by mistake. */
  public void path(String path) {
    encodedOpening = null;
    int query = path.indexOf('?');
    this.path = PathSecrets.hash(query < 0 ? path : path.substring(0, query));
  }

  public @Nullable String path() {
    return path;
  }

  public void credential(@Nullable String credential) {
    encodedOpening = null;
    this.credential = credential;
  }

  /** Where the client brought a credential of its own, and what the rule does about that. */
  public void foreign(List<String> places, String action) {
    encodedOpening = null;
    foreign = places;
    foreignAction = action;
  }

  /** The first of the refs that a push names. */
  public void refs(List<String> all) {
    encodedOpening = null;
    refs = List.copyOf(all.subList(0, Math.min(all.size(), MAX_REFS)));
  }

  public void operations(List<Operation> asked) {
    encodedOpening = null;
    operations = requireNonNullElseGet(operations, RecordedOperations::new);
    asked.forEach(operations::add);
  }

  public List<String> operations() {
    return operations == null ? List.of() : operations.names();
  }

  public @Nullable String model() {
    return operations == null ? null : operations.model();
  }

  public void grant(String grantId) {
    encodedOpening = null;
    grant = grantId;
  }

  public void approval(@Nullable String approvalId) {
    encodedOpening = null;
    approval = approvalId;
  }

  public void tokens(Tokens tokens) {
    this.tokens = tokens;
  }

  public @Nullable Tokens tokens() {
    return tokens;
  }

  /** Marks the request as a tunnel, whose bytes were relayed uninspected. */
  public void tunnelled() {
    encodedOpening = null;
    tunnel = true;
  }

  public @Nullable String foreignAction() {
    return foreignAction;
  }

  public void decision(Verdict decision, @Nullable Reason reason) {
    encodedOpening = null;
    this.decision = decision;
    this.reason = reason;
  }

  public void failed(Reason why) {
    decision(why.isError() ? Verdict.ERROR : Verdict.DENY, why);
  }

  public @Nullable Verdict decision() {
    return decision;
  }

  public @Nullable Reason reason() {
    return reason;
  }

  public void status(int status) {
    this.status = status;
  }

  public void scrubbed(int scrubbed) {
    this.scrubbed = scrubbed;
  }

  public int scrubbed() {
    return scrubbed;
  }

  public void addBytesUp(long count) {
    bytesUp += count;
  }

  public long bytesUp() {
    return bytesUp;
  }

  public void addBytesDown(long count) {
    bytesDown += count;
  }

  public long bytesDown() {
    return bytesDown;
  }

  public void finish(long durationMillis, boolean complete) {
    this.durationMillis = durationMillis;
    this.complete = complete;
  }

  void intent(Journal.@Nullable Entry entry) {
    intent = entry;
  }

  Journal.@Nullable Entry intent() {
    return intent;
  }

  Event startEvent(boolean brief) {
    return Event.of("start", out -> opening(out, brief));
  }

  Event requestEvent(boolean brief) {
    return Event.of("request", out -> outcome(opening(out, brief)));
  }

  /** What the log gets if the request never ends. */
  Event interruptedEvent(boolean brief) {
    return Event.of(
        "request", out -> opening(out, brief).field("complete", false).field("interrupted", true));
  }

  static JsonLines encodeClient(JsonLines out, InetAddress source, @Nullable Client client) {
    out.raw(",\"client\":{\"address\":").quoted(source.getHostAddress());
    if (client != null) {
      out.field("name", client.name()).field("namespace", client.namespace());
      out.field("sandbox", client.sandbox());
      out.field("template", client.template()).field("claim", client.claim());
      ExecRun run = client.run();
      if (run != null) {
        out.field("run", run.id()).field("command", run.command());
      }
    }
    return out.raw("}");
  }

  private JsonLines opening(JsonLines out, boolean brief) {
    if (!brief && encodedOpening != null) {
      return out.raw(encodedOpening);
    }
    int start = out.length();
    encodeOpening(out, brief);
    if (!brief && out.length() - start <= AuditLog.ORDINARY_RECORD_BYTES && !out.isTruncated()) {
      encodedOpening = Arrays.copyOfRange(out.bytes(), start, out.length());
    }
    return out;
  }

  private void encodeOpening(JsonLines out, boolean brief) {
    out.field("id", id);
    encodeClient(out, source, client);
    out.field("policy", policy).field("policy_hash", policyHash);
    out.field("decision", decision == null ? null : decision.code());
    out.field("reason", reason == null ? null : reason.code());
    out.field("rule", rule);
    out.field(
        "method", brief && method != null ? Brief.cut(method, Brief.WORD_BYTES, out) : method);
    if (scheme != null && authority != null) {
      out.field("scheme", scheme.text());
      out.field("host", authority.host().name()).field("port", authority.port());
    }
    out.field(
        "path",
        brief && path != null ? Brief.cut(path, Brief.PATH_BYTES, out) : path,
        Event.MAX_LONG_TEXT);
    out.field("credential", credential).field("grant", grant).field("approval", approval);
    if (tunnel) {
      out.field("tunnel", true);
    }
    out.field("refs", brief ? Brief.cut(refs, out) : refs);
    if (operations != null) {
      String model = operations.model();
      out.field("operations", brief ? Brief.cut(operations.names(), out) : operations.names());
      out.field("operation_types", brief ? Brief.cut(operations.types(), out) : operations.types());
      out.field("model", brief && model != null ? Brief.cut(model, Brief.WORD_BYTES, out) : model);
      if (operations.isTruncated()) {
        out.markTruncated();
      }
    }
    out.field("foreign", brief ? Brief.cut(foreign, out) : foreign);
    out.field("foreign_action", foreignAction);
  }

  private void outcome(JsonLines out) {
    if (status != 0) {
      out.field("status", status);
    }
    out.field("scrubbed", scrubbed);
    out.field("bytes_up", bytesUp).field("bytes_down", bytesDown);
    if (tokens != null) {
      out.field("tokens_in", tokens.in()).field("tokens_out", tokens.out());
      if (tokens.estimated()) {
        out.field("tokens_estimated", true);
      }
    }
    out.field("duration_ms", durationMillis).field("complete", complete);
  }
}

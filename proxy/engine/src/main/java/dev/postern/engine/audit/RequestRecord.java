package dev.postern.engine.audit;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Reason;
import java.net.InetAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The fields of one request's audit record. Only one thread may fill it and log it. */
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
  private boolean tunnel;
  private int status;
  private int scrubbed;
  private long bytesUp;
  private long bytesDown;
  private long durationMillis;
  private boolean complete;
  private Journal.@Nullable Entry intent;

  /** Caches the fields that the intent and the final record share. Their setters clear it. */
  byte @Nullable [] encodedOpening;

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

  public @Nullable String policy() {
    return policy;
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

  public @Nullable String credential() {
    return credential;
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

  /** Marks the request as a tunnel, whose bytes were relayed uninspected. */
  public void tunnelled() {
    encodedOpening = null;
    tunnel = true;
  }

  public boolean isTunnel() {
    return tunnel;
  }

  public List<String> refs() {
    return refs;
  }

  public List<String> foreign() {
    return foreign;
  }

  public @Nullable String foreignAction() {
    return foreignAction;
  }

  public void decision(Verdict decision, @Nullable Reason reason) {
    encodedOpening = null;
    this.decision = decision;
    this.reason = reason;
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

  /** 0 until a response has begun. */
  public int status() {
    return status;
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

  public long durationMillis() {
    return durationMillis;
  }

  public boolean complete() {
    return complete;
  }

  void intent(Journal.@Nullable Entry entry) {
    intent = entry;
  }

  Journal.@Nullable Entry intent() {
    return intent;
  }
}

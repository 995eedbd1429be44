package dev.postern.engine.audit;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Reason;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes a request's records. A {@code brief} one has less of the text that the client chose. */
final class RequestFields {
  private static final int BRIEF_PATH_BYTES = 256;
  private static final int BRIEF_WORD_BYTES = 64;
  private static final int BRIEF_ITEMS = 2;

  /** No valid path holds a space, so no tool can take what is left for a whole one. */
  private static final String CUT = " [cut]";

  private RequestFields() {}

  static Event start(RequestRecord record, boolean brief) {
    return Event.of("start", out -> opening(out, record, brief));
  }

  static Event request(RequestRecord record, boolean brief) {
    return Event.of("request", out -> outcome(opening(out, record, brief), record));
  }

  /** What the log gets if the request never ends. */
  static Event interrupted(RequestRecord record, boolean brief) {
    return Event.of(
        "request",
        out -> opening(out, record, brief).field("complete", false).field("interrupted", true));
  }

  static JsonLines client(JsonLines out, InetAddress source, @Nullable Client client) {
    out.raw(",\"client\":{\"address\":").quoted(source.getHostAddress());
    if (client != null) {
      out.field("name", client.name()).field("namespace", client.namespace());
      out.field("sandbox", client.sandbox());
      out.field("template", client.template()).field("claim", client.claim());
    }
    return out.raw("}");
  }

  private static JsonLines opening(JsonLines out, RequestRecord record, boolean brief) {
    if (!brief && record.encodedOpening != null) {
      return out.raw(record.encodedOpening);
    }
    int start = out.length();
    encodeOpening(out, record, brief);
    if (!brief && out.length() - start <= AuditLog.ORDINARY_RECORD_BYTES && !out.isTruncated()) {
      record.encodedOpening = Arrays.copyOfRange(out.bytes(), start, out.length());
    }
    return out;
  }

  private static void encodeOpening(JsonLines out, RequestRecord record, boolean brief) {
    out.field("id", record.id());
    client(out, record.source(), record.client());
    out.field("policy", record.policy()).field("policy_hash", record.policyHash());
    Verdict decision = record.decision();
    Reason reason = record.reason();
    out.field("decision", decision == null ? null : decision.code());
    out.field("reason", reason == null ? null : reason.code());
    out.field("rule", record.rule());
    String method = record.method();
    out.field("method", brief && method != null ? cut(method, BRIEF_WORD_BYTES, out) : method);
    Scheme scheme = record.scheme();
    Authority authority = record.authority();
    if (scheme != null && authority != null) {
      out.field("scheme", scheme.text());
      out.field("host", authority.host().name()).field("port", authority.port());
    }
    String path = record.path();
    out.field(
        "path",
        brief && path != null ? cut(path, BRIEF_PATH_BYTES, out) : path,
        Event.MAX_LONG_TEXT);
    out.field("credential", record.credential());
    if (record.isTunnel()) {
      out.field("tunnel", true);
    }
    out.field("refs", brief ? cut(record.refs(), out) : record.refs());
    out.field("foreign", brief ? cut(record.foreign(), out) : record.foreign());
    out.field("foreign_action", record.foreignAction());
  }

  private static void outcome(JsonLines out, RequestRecord record) {
    if (record.status() != 0) {
      out.field("status", record.status());
    }
    out.field("scrubbed", record.scrubbed());
    out.field("bytes_up", record.bytesUp()).field("bytes_down", record.bytesDown());
    out.field("duration_ms", record.durationMillis()).field("complete", record.complete());
  }

  private static String cut(String text, int maxBytes, JsonLines out) {
    int bytes = 0;
    for (int i = 0; i < text.length(); i++) {
      bytes += JsonLines.widthOf(text.charAt(i));
      if (bytes > maxBytes) {
        out.markTruncated();
        return text.substring(0, i) + CUT;
      }
    }
    return text;
  }

  private static List<String> cut(List<String> items, JsonLines out) {
    if (items.size() > BRIEF_ITEMS) {
      out.markTruncated();
    }
    return items.stream().limit(BRIEF_ITEMS).map(item -> cut(item, BRIEF_WORD_BYTES, out)).toList();
  }
}

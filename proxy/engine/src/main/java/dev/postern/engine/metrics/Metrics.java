package dev.postern.engine.metrics;

import dev.postern.core.refusal.Reason;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.audit.Tokens;
import dev.postern.engine.audit.Verdict;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import java.util.List;
import java.util.Locale;
import java.util.function.DoubleSupplier;
import org.jspecify.annotations.Nullable;

/** The proxy's metrics. */
public final class Metrics {
  public static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

  /** What became of a message to the DNS responder. */
  public enum DnsResult {
    ANSWERED,
    EMPTY,
    REFUSED,
    DROPPED
  }

  private final Registry registry = new Registry();
  private final Counter requests =
      registry.counter("postern_requests_total", "Requests that have ended", "decision", "reason");
  private final Counter bytes =
      registry.counter(
          "postern_body_bytes_total", "Body bytes of requests that have ended", "direction");
  private final PolicyMetrics policies = new PolicyMetrics(registry);
  private final Counter echoes =
      registry.counter("postern_scrubbed_total", "Echoes of a credential that were masked");
  private final Counter foreign =
      registry.counter(
          "postern_foreign_credentials_total",
          "Requests that brought a credential of their own",
          "action");
  private final Counter tokens =
      registry.counter(
          "postern_tokens_total", "Tokens of model calls that have ended", "direction");
  private final Counter dns =
      registry.counter("postern_dns_queries_total", "Messages to the DNS responder", "result");
  private final Counter dropped =
      registry.counter(
          "postern_connections_dropped_total", "Connections closed unread, far over a limit");
  private final Histogram delays =
      registry.seconds("postern_response_delay_seconds", "From a request's head to its origin's");
  private final Histogram vaultCalls =
      registry.seconds("postern_vault_call_seconds", "Calls to Vault", "result");
  private final CounterDataPoint allowed = requests.labelValues("allow", "");
  private final CounterDataPoint bytesUp = bytes.labelValues("up");
  private final CounterDataPoint bytesDown = bytes.labelValues("down");

  public Metrics() {
    // A rate misses the first count of a series that did not start at zero.
    List.of("ok", "refused", "failed").forEach(vaultCalls::initLabelValues);
    List.of("in", "out").forEach(tokens::initLabelValues);
  }

  public void originResponded(long nanos) {
    delays.observe(nanos / 1e9);
  }

  public void vaultCalled(String result, long nanos) {
    vaultCalls.labelValues(result).observe(nanos / 1e9);
  }

  public void requestEnded(RequestRecord record) {
    series(record.decision(), record.reason()).inc();
    bytesUp.inc(record.bytesUp());
    bytesDown.inc(record.bytesDown());
    if (record.scrubbed() > 0) {
      echoes.inc(record.scrubbed());
    }
    Tokens spent = record.tokens();
    if (spent != null) {
      tokens.labelValues("in").inc(spent.in());
      tokens.labelValues("out").inc(spent.out());
    }
    if (record.foreignAction() != null) {
      foreign.labelValues(record.foreignAction()).inc();
    }
  }

  public void connectionDropped() {
    dropped.inc();
  }

  public PolicyMetrics policies() {
    return policies;
  }

  public void dnsQuery(DnsResult result) {
    dns.labelValues(result.name().toLowerCase(Locale.ROOT)).inc();
  }

  public void gauge(String name, String help, DoubleSupplier value) {
    registry.gauge(name, help, value);
  }

  public byte[] scrape() {
    return registry.scrape();
  }

  private CounterDataPoint series(@Nullable Verdict verdict, @Nullable Reason reason) {
    return verdict == null || reason == null
        ? allowed
        : requests.labelValues(verdict.code(), reason.code());
  }
}

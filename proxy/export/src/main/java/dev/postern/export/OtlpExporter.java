package dev.postern.export;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.base.Throwables;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.StartUpSecret;
import dev.postern.engine.tls.TrustFiles;
import io.opentelemetry.api.logs.LogRecordBuilder;
import io.opentelemetry.api.logs.Severity;
import io.opentelemetry.exporter.internal.FailedExportException;
import io.opentelemetry.exporter.otlp.http.logs.OtlpHttpLogRecordExporter;
import io.opentelemetry.exporter.otlp.http.logs.OtlpHttpLogRecordExporterBuilder;
import io.opentelemetry.sdk.common.CompletableResultCode;
import io.opentelemetry.sdk.logs.SdkLoggerProvider;
import io.opentelemetry.sdk.logs.data.LogRecordData;
import io.opentelemetry.sdk.logs.export.LogRecordExporter;
import io.opentelemetry.sdk.resources.Resource;
import java.io.IOException;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Sends each line as the body of one OpenTelemetry log record, unchanged, so that the copy
 * verifies. The SDK's own queue is not used: it drops what it cannot hold, and the log does not.
 */
public final class OtlpExporter implements AuditExporter {
  private static final Pattern CHAIN_FIELDS =
      Pattern.compile(
          "\\{\"v\":1,\"chain\":\"(\\w+)\",\"seq\":([0-9]+),\"time\":\"([0-9-]{10}T[0-9:.]{12}Z)\",\"event\":\"(\\w+)\"");
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  /** The library would log each failed try. This field keeps the setting from being collected. */
  private static final java.util.logging.Logger LIBRARY_LOG =
      java.util.logging.Logger.getLogger("io.opentelemetry");

  private final List<LogRecordData> batch = new ArrayList<>();
  private final LogRecordExporter exporter;
  private final io.opentelemetry.api.logs.Logger records;

  /** {@code roots} are trusted beside the system's. */
  public OtlpExporter(OtlpSettings settings, List<Path> roots, Map<String, String> environment)
      throws Misconfigured {
    LIBRARY_LOG.setLevel(java.util.logging.Level.OFF);
    OtlpHttpLogRecordExporterBuilder builder =
        OtlpHttpLogRecordExporter.builder()
            .setEndpoint(settings.endpoint().toString())
            .setCompression("gzip")
            .setTimeout(TIMEOUT)
            .setRetryPolicy(null);
    if (settings.authorization() != null) {
      Secret value = StartUpSecret.read("audit.otlp", settings.authorization(), environment);
      builder.addHeader("Authorization", new String(value.reveal(), US_ASCII));
    }
    if (settings.endpoint().getScheme().equals("https")) {
      builder.setTrustedCertificates(TrustFiles.withSystemRoots(roots).getBytes(US_ASCII));
    }
    exporter = builder.build();
    var resource = Resource.builder().put("service.name", "postern");
    Optional.ofNullable(environment.get("NODE_NAME"))
        .ifPresent(node -> resource.put("k8s.node.name", node));
    records =
        SdkLoggerProvider.builder()
            .setResource(resource.build())
            .addLogRecordProcessor((context, record) -> batch.add(record.toLogRecordData()))
            .build()
            .get("postern.audit");
  }

  @Override
  public void export(List<String> lines) throws IOException {
    batch.clear();
    lines.forEach(this::add);
    CompletableResultCode result =
        exporter.export(List.copyOf(batch)).join(2 * TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    if (!result.isSuccess()) {
      throw new IOException(explain(result.getFailureThrowable()));
    }
  }

  @Override
  public void close() {
    exporter.shutdown();
  }

  private void add(String line) {
    LogRecordBuilder record = records.logRecordBuilder().setBody(line).setSeverity(Severity.INFO);
    Matcher fields = CHAIN_FIELDS.matcher(line);
    if (fields.lookingAt()) {
      record
          .setAttribute("log.record.uid", fields.group(1) + "-" + fields.group(2))
          .setEventName("postern." + fields.group(4));
      try {
        record.setTimestamp(Instant.parse(fields.group(3)));
      } catch (DateTimeException damaged) {
        // The line still goes, since its damage is evidence.
      }
    }
    record.emit();
  }

  private static String explain(@Nullable Throwable failure) {
    if (failure instanceof FailedExportException.HttpExportException http
        && http.getResponse() != null) {
      return "the collector answered " + http.getResponse().getStatusCode();
    }
    return failure == null ? "no answer in time" : Throwables.getRootCause(failure).toString();
  }
}

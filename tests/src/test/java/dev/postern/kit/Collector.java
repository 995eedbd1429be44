package dev.postern.kit;

import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;
import io.opentelemetry.proto.logs.v1.LogRecord;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.zip.GZIPInputStream;

/** Receives OTLP over HTTP, and reads it with OpenTelemetry's own protobuf classes. */
public final class Collector {
  public final Origin origin;
  public final List<LogRecord> records = new CopyOnWriteArrayList<>();
  public volatile int status = 200;

  public Collector(Lab lab) {
    origin = lab.origin("collector.test", Protocol.HTTP_1);
    origin.on(
        "/v1/logs",
        (request, exchange) -> {
          byte[] body = exchange.rest();
          int answer = status;
          if (answer == 200) {
            records.addAll(parse(body));
          }
          exchange.respond(answer, "Content-Length: 0").end();
        });
  }

  public static List<LogRecord> parse(byte[] gzipped) throws IOException {
    return ExportLogsServiceRequest.parseFrom(
            new GZIPInputStream(new ByteArrayInputStream(gzipped)))
        .getResourceLogsList()
        .stream()
        .flatMap(resource -> resource.getScopeLogsList().stream())
        .flatMap(scope -> scope.getLogRecordsList().stream())
        .toList();
  }

  public List<String> lines() {
    return records.stream().map(record -> record.getBody().getStringValue()).toList();
  }
}

package dev.postern.soak;

import static dev.postern.kit.Protocol.HTTP_1;

import dev.postern.kit.Collector;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Setup;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Receives the audit log over OTLP, and keeps only which lines came. */
final class ExportedLog {
  private final Origin collector;
  private final Set<Integer> hashes = ConcurrentHashMap.newKeySet();

  ExportedLog(Lab lab) {
    collector = lab.origin("collector.test", HTTP_1);
    collector.on(
        "/v1/logs",
        (request, reply) -> {
          Collector.parse(reply.rest())
              .forEach(record -> hashes.add(record.getBody().getStringValue().hashCode()));
          reply.respond(200, "Content-Length: 0").end();
        });
  }

  /** The files rotate, so the export has to follow them. */
  void configure(Setup setup) {
    setup.config(
        "audit",
        "{file: audit.jsonl, rotateSize: 4MiB, otlp: {endpoint: '%s'}}"
            .formatted(collector.url("")));
  }

  long missingOf(List<String> lines) {
    return lines.stream().filter(line -> !hashes.contains(line.hashCode())).count();
  }
}

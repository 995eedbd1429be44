package dev.postern.tools.audit.review;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.audit.AuditSettings;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.audit.Verdict;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/** Logs from the real writer. */
final class Samples {
  private Samples() {}

  /** One run of a proxy whose home is this folder. Request N has the id rN and the path /N. */
  static Path write(Path home, long rotateBytes, int from, int to)
      throws Misconfigured, IOException {
    Path file = Files.createDirectories(home.resolve("log")).resolve("audit.jsonl");
    try (AuditLog log =
        AuditLog.open(new AuditSettings(file, rotateBytes, 0, null), home.resolve("state"))) {
      for (int n = from; n <= to; n++) {
        RequestRecord record = new RequestRecord("r" + n, InetAddress.getLoopbackAddress());
        record.path("/" + n);
        record.decision(Verdict.ALLOW, null);
        log.request(record);
      }
    }
    return file;
  }
}

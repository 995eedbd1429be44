package dev.postern.bench;

import dev.postern.kit.Browser;
import dev.postern.kit.Lab;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Times a keystroke in the filter of a report of 100,000 requests, from the event to the new
 * layout.
 */
final class ReportFilters {
  private static final String RECORD =
      """
      {"v":1,"time":"%s","event":"request","id":"%016x","client":{"address":"192.0.2.1","name":"agents/pod-%d"},\
      "policy":"bench",%s,"method":"GET","scheme":"https","host":"h%d.example","port":443,"path":"/files/%2$d",\
      "scrubbed":0,"bytes_up":%d,"bytes_down":2048,"duration_ms":12,"complete":true}""";

  private ReportFilters() {}

  static void measure(int rounds, Results results) throws IOException {
    System.setProperty("postern.checkout", ".");
    Lab lab = new Lab();
    Path log =
        Files.write(
            lab.folder().resolve("audit.jsonl"),
            IntStream.range(0, 100_000).mapToObj(ReportFilters::record).toList());
    Path page = log.resolveSibling("report.html");
    lab.command("env", System.getenv("POSTERN"), "audit", "report", log, "--out", page).output();
    try (Browser browser = new Browser(lab, page)) {
      results.add(
          "Loading the report, ms",
          "chromium",
          Double.parseDouble(browser.eval("performance.now()")));
      for (int round = 0; round < rounds; round++) {
        for (String query : List.of("example", "pod-12", "decision:deny", "/files/77777")) {
          String millis =
              browser.eval(
                  "{ filter.value = '%s'; const start = performance.now(); filter.oninput(); document.body.offsetHeight; performance.now() - start }"
                      .formatted(query));
          results.add("Filtering for `" + query + "`, ms", "chromium", Double.parseDouble(millis));
        }
      }
    } finally {
      lab.afterAll(null);
    }
  }

  private static String record(int n) {
    String outcome =
        n % 10 == 0
            ? "\"decision\":\"deny\",\"reason\":\"host_not_allowed\",\"status\":403"
            : "\"decision\":\"allow\",\"rule\":\"api\",\"credential\":\"token\",\"status\":200";
    return RECORD.formatted(
        Instant.ofEpochSecond(1_767_225_600L + n / 10), n, n % 500, outcome, n % 200, n % 9973);
  }
}

package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.kit.Browser;
import dev.postern.kit.Command;
import dev.postern.kit.Lab;
import dev.postern.kit.Postern;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class AuditReportTest {
  @RegisterExtension static final Lab lab = new Lab();

  private static final String HOSTILE = "</script><img src=x onerror=document.title=1>{{style}}$1";

  @Test
  void hostileTextStaysTextAndTheKeyboardFilters() throws IOException {
    Path page =
        report(
            Stream.of(
                request(1, "deny", "docs.example", "/guide", "builder"),
                request(2, "deny", HOSTILE, "/" + HOSTILE, HOSTILE).put("reason", HOSTILE),
                request(3, "allow", "api.example", "/" + (char) 0x202e + "gnp.exe", "builder"),
                request(4, "deny", "odd.example", "/", "odd")
                    .<ObjectNode>set(
                        "path", JsonNodeFactory.instance.objectNode().put("toString", 1))),
            "--decision=allow,deny");

    try (Browser browser = new Browser(lab, page)) {
      assertThat(browser.text("main"))
          .contains("GET /" + HOSTILE, "/\\u202egnp.exe", "paths: [/guide]")
          .contains("Only requests that match: --decision allow,deny");
      assertThat(browser.eval("document.images.length + document.title"))
          .isEqualTo("0Postern audit report");
      assertThat(browser.eval("try { document.body.innerHTML = '<b>' } catch (e) { e.name }"))
          .as("the content security policy refuses markup from a string")
          .isEqualTo("TypeError");

      browser.type("/BUILD -api");

      assertThat(browser.text("main"))
          .contains("docs.example", "1 request matched")
          .doesNotContain("api.example", "onerror");
    }
  }

  @Test
  @Tag("all-clients")
  void everyFilterIsTrueAndARequestOpensAmongItsClientsOthers() throws IOException {
    Path page = report(IntStream.rangeClosed(1, 100_000).mapToObj(AuditReportTest::ordinary));

    try (Browser browser = new Browser(lab, page)) {
      Map.of(
              "/items/77777",
              "1",
              "method:delete",
              "100",
              "client:agent-1",
              "2,500",
              "template:nightly -decision:allow",
              "100",
              "sandbox:box-12 /items/1212",
              "1")
          .forEach(
              (query, matches) ->
                  assertThat(filter(browser, query)).as(query).startsWith(matches + " request"));

      filter(browser, "client:agent-3");
      assertThat(browser.text("#uploads"))
          .containsSubsequence("/items/99963", "/items/99923", "/items/99763", "6 of 2,500 rows");

      filter(browser, "id:r50000");
      browser.tabTo("#denials", "DELETE /items/50000");
      browser.press("Enter");

      assertThat(browser.text("dialog"))
          .contains("r50000", "box-0", "/items/49960", "/items/50040")
          .doesNotContain("/items/49999");
      browser.screenshot("report-request");
      browser.press("Escape");
      filter(browser, "");
      browser.show(700, "dark");
      assertThat(browser.clipped()).isEmpty();
      browser.eval("denials.scrollIntoView()");
      browser.screenshot("report-narrow-dark");
      browser.showAsPrinted();
      assertThat(browser.clipped()).isEmpty();
      assertThat(browser.text("#denials")).contains("docs.example", "paths: [/items/1000]");
    }
  }

  @Test
  void tablesCountTrueUsesExplainErrorsAndDraftOnlyMissingRules() throws IOException {
    Path page =
        report(
            Stream.of(
                request(1, "allow", "api.example", "/a", "ci")
                    .put("credential", "forge")
                    .put("scrubbed", 2),
                request(2, "error", "api.example", "/b", "ci")
                    .put("credential", "unread")
                    .put("reason", "secret_unavailable"),
                request(3, "allow", "open.example", "/c", "ci")
                    .put("credential", "rare")
                    .put("event", "start"),
                request(4, "deny", "10.0.0.8", "/d", "ci"),
                request(5, "deny", "api.example", "/e", "ci")
                    .put("reason", "denied_by_rule")
                    .put("rule", "no-keys"),
                request(6, "deny", "api.example", "/f", "ci").put("reason", "path_not_allowed"),
                request(7, "allow", "own.example", "/g", "ci")
                    .<ObjectNode>set(
                        "foreign", JsonNodeFactory.instance.arrayNode().add("query:key"))));

    try (Browser browser = new Browser(lab, page)) {
      assertThat(browser.text("#credentials"))
          .contains("forge", "rare", "1 open")
          .doesNotContain("unread");
      assertThat(browser.text("#errors")).contains("secret_unavailable", "GET /b");
      assertThat(browser.text("#denials"))
          .contains("No safe rule", "Rule no-keys denies this", "The host has rules")
          .doesNotContain("paths:");
      assertThat(browser.text("#echoes")).contains("GET /a");
      assertThat(browser.text("#foreign")).contains("query:key");
    }
  }

  @Test
  @Tag("all-clients")
  void verdictOutagesAndSkippedLinesStandAtTheTop() throws IOException {
    Postern postern = lab.postern("allow: []").start();
    postern.sandbox().get(lab.site("docs.example", 443), "/guide");
    postern.stop();
    Path log = postern.file("audit.jsonl");
    Path page = log.resolveSibling("report.html");
    Command piped =
        lab.jar("audit", "report", "-", "--out", page, "--key", "state/audit.pub")
            .under(List.of("sh", "-c", "cat audit.jsonl | \"$@\"", "sh"))
            .in(log.getParent());

    assertThat(piped.run().stderr()).contains("verify: sound");
    try (Browser browser = new Browser(lab, page)) {
      assertThat(browser.text("#notices")).startsWith("Sound: every record");
    }

    String outage =
        "{\"v\":1,\"event\":\"outage\",\"time\":\"2026-03-02T09:00:00Z\",\"refused\":1500}\n";
    Files.writeString(log, Files.readString(log).replace("/guide", "/other") + "noise\n" + outage);
    piped.output();
    try (Browser browser = new Browser(lab, page)) {
      assertThat(browser.text("#notices"))
          .startsWith("BROKEN")
          .contains("stdin:", "changed", "Skipped 1 line", "have no record: 1,500");
    }
  }

  /** The kit's heap is 96 MiB, which these records overflow if they are all kept as they are. */
  @Test
  @Tag("all-clients")
  void floodOfDenialsPushesOutOnlyItsOwnOldestAndThePageSaysSo() throws IOException {
    String padding = "/" + "x".repeat(4000);
    Path page =
        report(
            IntStream.rangeClosed(1, 30_000)
                .mapToObj(
                    i ->
                        request(i, i == 1 ? "allow" : "deny", "h" + i + ".example", padding, "c")
                            .put("truncated", true)));

    try (Browser browser = new Browser(lab, page)) {
      Matcher left =
          Pattern.compile("Left out: ([\\d,]+) denials").matcher(browser.text("#notices"));
      assertThat(left.find()).isTrue();
      assertThat(filter(browser, "example"))
          .startsWith("%,d ".formatted(30_000 - Integer.parseInt(left.group(1).replace(",", ""))));
      assertThat(
              Stream.of("h1.example", "h2.example", "h30000.example")
                  .map(host -> filter(browser, "host:" + host).charAt(0)))
          .containsExactly('1', '0', '1');
    }
  }

  private static String filter(Browser browser, String query) {
    browser.eval("filter.focus(); filter.value = '" + query + "'; filter.oninput()");
    return browser.text("#matches");
  }

  /** Forty agents take turns, and one request in a thousand is denied. */
  private static ObjectNode ordinary(int seq) {
    boolean denied = seq % 1000 == 0;
    ObjectNode record =
        request(
            seq,
            denied ? "deny" : "allow",
            denied ? "docs.example" : "h" + seq % 7 + ".example",
            "/items/" + seq,
            "agent-" + seq % 40);
    record
        .withObjectProperty("client")
        .put("sandbox", "box-" + seq % 40)
        .put("template", "nightly");
    return denied ? record.put("method", "DELETE") : record.put("credential", "forge");
  }

  private static ObjectNode request(
      int seq, String decision, String host, String path, String client) {
    ObjectNode record = JsonNodeFactory.instance.objectNode();
    record.put("v", 1).put("chain", "0".repeat(32)).put("seq", seq);
    record
        .put("time", Instant.parse("2026-03-02T09:00:00Z").plusMillis(100L * seq).toString())
        .put("event", "request")
        .put("id", "r" + seq);
    record.putObject("client").put("name", client);
    record.put("decision", decision).put("method", "GET");
    if (decision.equals("deny")) {
      record.put("reason", "host_not_allowed");
    }
    record.put("scheme", "https").put("host", host).put("port", 443).put("path", path);
    record.put("status", decision.equals("allow") ? 200 : 403).put("bytes_up", seq);
    return record.put("prev", "0".repeat(64));
  }

  private static Path report(Stream<ObjectNode> records, Object... filters) throws IOException {
    Path log = lab.folder().resolve("audit.jsonl");
    Files.write(log, records.map(ObjectNode::toString).toList());
    Path page = log.resolveSibling("report.html");
    lab.jar("audit", "report", log, "--out", page).with(filters).output();
    Files.delete(log);
    return page;
  }
}

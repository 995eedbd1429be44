package dev.postern.tools.audit.report;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.tools.audit.review.AuditInput;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportTest {
  private static final JsonMapper JSON = new JsonMapper();

  private final List<ObjectNode> log = new ArrayList<>();
  @TempDir Path folder;

  @Test
  void onlyAMissingRuleIsDrafted() throws Exception {
    denied("docs.example", "host_not_allowed");
    denied("api.example", "denied_by_rule").put("rule", "no-keys");
    denied("db.example", "private_address");
    denied("10.0.0.8", "host_not_allowed");
    denied("long.example", "path_not_allowed").put("path", "/" + "a".repeat(400));

    List<JsonNode> remedies = report().at("/tables/denials/rows").findValues("remedy");

    assertThat(remedies.get(0).at("/rules/0").asText()).contains("docs.example", "GET", "/a");
    assertThat(remedies.subList(1, 5)).allMatch(remedy -> remedy.get("rules").isEmpty());
    assertThat(remedies.get(1).toString()).contains("Rule no-keys denies this");
    assertThat(remedies.subList(2, 4)).allMatch(each -> each.toString().contains("not public"));
  }

  @Test
  void eachRequestReachesItsTables() throws Exception {
    allowed("api.example").put("credential", "forge").put("bytes_up", 5).put("scrubbed", 2);
    allowed("api.example").put("credential", "forge").put("bytes_up", 70);
    allowed("rare.example").put("foreign_action", "strip").putArray("foreign").add("query:key");
    denied("no.example", "host_not_allowed");

    JsonNode tables = report().get("tables");

    assertThat(tables.get("hosts").findValuesAsText("site"))
        .containsExactly("rare.example", "api.example");
    assertThat(tables.get("uploads").findValuesAsText("up")).containsExactly("70", "5");
    assertThat(tables.at("/credentials/rows/0/requests").asInt()).isEqualTo(2);
    assertThat(tables.get("echoes").findValuesAsText("scrubbed")).containsExactly("2");
    assertThat(tables.get("foreign").findValuesAsText("places")).containsExactly("query:key");
  }

  @Test
  void aFloodHidesNeitherTheBusiestDenialNorTheLargestUpload() throws Exception {
    for (int i = 0; i < 4_000; i++) {
      denied(i % 100 == 0 ? "busy.example" : "h" + i + ".example", "private_address")
          .put("bytes_up", i == 7 ? 999 : 1);
    }

    JsonNode tables = report().get("tables");

    assertThat(tables.at("/denials/rows/0/requests").asInt()).isEqualTo(40);
    assertThat(tables.at("/denials/notes").toString())
        .contains("busiest 500 rows", "Left out: 3,461 requests", "may be low");
    assertThat(tables.at("/uploads/rows/0/key/site").asText()).isEqualTo("h7.example");
  }

  @Test
  void theChartKeepsEveryRequestOverAnyPeriod() throws Exception {
    for (String year : List.of("2026", "1000", "9999", "2026")) {
      allowed("api.example").put("time", year + "-01-01T00:00:00.000Z");
    }

    JsonNode bars = report().at("/traffic/bars");

    assertThat(bars.size()).isBetween(2, 150);
    assertThat(bars.findValuesAsText("allow")).containsExactly("1", "2", "1");
  }

  private ObjectNode denied(String host, String reason) {
    return allowed(host).put("decision", "deny").put("reason", reason);
  }

  private ObjectNode allowed(String host) {
    ObjectNode record = JSON.createObjectNode();
    log.add(record);
    record.put("v", 1).put("chain", "0".repeat(32)).put("seq", log.size());
    record.put("time", "2026-03-02T09:00:00.000Z").put("event", "request").put("decision", "allow");
    record.put("method", "GET").put("scheme", "https").put("host", host).put("port", 443);
    return record.put("path", "/a").put("prev", "0".repeat(64));
  }

  private JsonNode report() throws Exception {
    Path file = Files.write(folder.resolve("log"), log.stream().map(JsonNode::toString).toList());
    Report report = new Report();
    AuditInput.of(List.of(file)).forEachRequest(report::add);
    return JSON.readTree(report.html(List.of()).split("application/json\">|</script>", -1)[1]);
  }
}

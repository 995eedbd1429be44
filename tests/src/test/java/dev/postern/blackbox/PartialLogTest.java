package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.postern.kit.Audit;
import dev.postern.kit.Browser;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The reviewer's commands, on logs that lack something or that a container runtime has cut up. */
class PartialLogTest {
  @RegisterExtension static final Lab lab = new Lab();

  private static final String START = "\"event\":\"start\",\"id\":\"slow\",\"decision\":\"allow\"";
  private static final String CLOSE = "\"event\":\"checkpoint\",\"cause\":\"close\"";

  static Path key;
  static Path live;
  static List<String> whole;

  @BeforeAll
  static void eightRequestsOfWhichOneIsSlow() {
    Origin api = lab.origin("api.test", HTTP_1);
    Postern postern = lab.postern("allow: [{%s}]", api.rule()).start();
    for (int n = 0; n < 7; n++) {
      postern.sandbox().get(api, "/" + n);
    }
    var held = api.holds("/held");
    var slow = postern.sandbox().tunnel(api, HTTP_1).send("GET", "/held");
    eventually().until(() -> postern.audit().events("start").toString().contains("/held"));
    live = log(postern.audit().lines());
    held.join().respond(200).end();
    slow.reply();
    postern.stop();
    key = postern.file("state/audit.pub");
    whole = postern.audit().lines();
  }

  @Test
  void lastThirdOfALogIsIncompleteByTheOtherTwo() {
    int missing = whole.size() * 2 / 3;
    Path third = log(whole.subList(missing, whole.size()));

    assertThat(firstLine("--key", key, third))
        .startsWith("Incomplete: " + missing + " earlier records are missing")
        .doesNotContainIgnoringCase("sound");
    assertThat(firstLine("--strict", "--key", key, log(whole))).startsWith("Sound");
  }

  @Test
  void logWithNoCleanEndSaysSoAndCountsItsOpenRequests() {
    assertThat(firstLine(live))
        .startsWith("Possibly incomplete: 1 chain has no clean end")
        .contains("1 request started");
  }

  @Test
  void lostRecordsAMissingChainAndARequestWithNoEndAreInTheFirstLine() {
    String recovered = "\"event\":\"recovered\",";
    Path lost = log(chain('a', recovered + "\"lost_records\":2", CLOSE));
    Path rest =
        log(chain('b', recovered + "\"lost_chain\":\"gone\",\"lost_seq\":40", START, CLOSE));

    assertThat(firstLine(lost, rest))
        .startsWith("Incomplete: 40 records or more")
        .contains("lost 2 records", "1 request started and has no record");
    Running strict = lab.jar("audit", "verify", "--strict", "--json", lost).run();
    assertThat(strict.exitStatus()).isEqualTo(1);
    assertThat(Audit.parse(strict.stdout()).path("lost_records").asInt()).isEqualTo(2);
  }

  @Test
  void openRequestIsCountedAndMarked() {
    JsonNode total = summary(live).path("total");
    assertThat(total.path("requests").asInt()).isEqualTo(8);
    assertThat(total.path("open").asInt()).isEqualTo(1);
    assertThat(lab.jar("audit", "summary", "--csv", live).output())
        .contains(",open,interrupted,")
        .containsPattern("host,api.test,8,.*,1,0,0,0\n");

    Path page = lab.folder().resolve("report.html");
    lab.jar("audit", "report", "--out", page, live).output();
    try (Browser browser = new Browser(lab, page)) {
      assertThat(browser.eval("figures.innerText")).contains("1 open");
      assertThat(browser.eval("hosts.innerText")).containsPattern("8\\s+1 open");
    }
  }

  @Test
  void requestThatARestartEndedInANewChainCountsOnceAsInterrupted() {
    String ended = START.replace("start", "request") + ",\"complete\":false,\"interrupted\":true";
    List<String> newestFirst = chain('b', ended, CLOSE);
    newestFirst.addAll(chain('a', START));
    Path log = log(newestFirst);

    assertThat(summary(log).path("total").toString())
        .contains("\"requests\":1,", "\"open\":0", "\"interrupted\":1");
    assertThat(lab.jar("audit", "show", log).output().lines().skip(1))
        .singleElement()
        .asString()
        .contains("interrupted");
    assertThat(firstLine(log, log(chain('a', START)))).doesNotContain("request");
  }

  @Test
  void recordsThatTheRuntimeSplitAreReadAndVerify() {
    String big = START.replace("start", "request") + ",\"path\":\"/%s\"";
    List<String> cri = new ArrayList<>();
    List<String> docker = new ArrayList<>();
    for (String line : chain('a', big.formatted("\\u00e9".repeat(4000)), CLOSE)) {
      for (int at = 0; at < line.length(); at += 16_384) {
        boolean last = at + 16_384 >= line.length();
        String piece = line.substring(at, last ? line.length() : at + 16_384);
        cri.add("2026-03-01T12:00:00.123456789Z stdout " + (last ? "F " : "P ") + piece);
        cri.add("2026-03-01T12:00:00.123456789Z stderr F INFO a diagnostic");
        docker.add(
            JsonNodeFactory.instance
                .objectNode()
                .put("log", last ? piece + "\n" : piece)
                .put("stream", "stdout")
                .toString());
      }
    }

    for (Path log : List.of(log(cri), log(docker))) {
      assertThat(firstLine("--strict", log)).startsWith("Consistent");
      assertThat(summary(log).at("/total/requests").asInt()).isEqualTo(1);
    }
  }

  private static String firstLine(Object... arguments) {
    return lab.jar("audit", "verify").with(arguments).output().lines().findFirst().orElseThrow();
  }

  private static JsonNode summary(Path log) {
    return Audit.parse(lab.jar("audit", "summary", "--json", log).output());
  }

  private static Path log(List<String> lines) {
    return lab.file("audit.jsonl", String.join("\n", lines) + "\n");
  }

  /** Chained, but not signed. */
  private static List<String> chain(char id, String... events) {
    MessageDigest sha256 = unchecked(() -> MessageDigest.getInstance("SHA-256"));
    List<String> lines = new ArrayList<>();
    String line = "";
    for (String event : events) {
      line =
          "{\"v\":1,\"chain\":\"%s\",\"seq\":%d,\"time\":\"2026-03-01T12:00:00.000Z\",%s,\"prev\":\"%s\"}"
              .formatted(
                  String.valueOf(id).repeat(32),
                  lines.size() + 1,
                  event,
                  HexFormat.of().formatHex(sha256.digest(line.getBytes(UTF_8))));
      lines.add(line);
    }
    return lines;
  }
}

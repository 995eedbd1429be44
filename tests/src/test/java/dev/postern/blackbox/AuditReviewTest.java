package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Setup;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The reviewer's commands, on what the real proxy wrote. */
class AuditReviewTest {
  @RegisterExtension static final Lab lab = new Lab();

  @Test
  void logOfAKilledAndRestartedProxyIsFollowedListedAndVerified() throws Exception {
    Origin api = lab.origin("api.test", HTTP_1);
    Setup setup =
        lab.postern("allow: [{%s, methods: [GET]}]", api.rule())
            .config("audit", "{file: audit.jsonl}");
    Postern first = setup.start();
    Path log = first.file("audit.jsonl");
    Running follow = lab.own(lab.jar("audit", "show", "--follow", log).start());
    first.sandbox().tunnel(api, HTTP_1).send("DELETE", "/denied").reply();
    first.sandbox().tunnel(api, HTTP_1).send("GET", "/allowed").reply();
    var held = api.holds("/held");
    first.sandbox().tunnel(api, HTTP_1).send("GET", "/held");
    held.join();
    eventually().until(() -> follow.stdout().contains("/held"));
    first.running().process().destroyForcibly().waitFor();

    Postern second = setup.start();
    second.sandbox().tunnel(api, HTTP_1).send("GET", "/after").reply();
    second.stop();
    eventually().until(() -> follow.stdout().contains("/after"));
    follow.terminate();

    Path key = second.file("state/audit.pub");
    assertThat(lab.jar("audit", "verify", "--strict", "--key", key, log).output())
        .startsWith("Sound")
        .contains("chained and signed", "restart");
    assertThat(
            lab.jar("audit", "show", "--csv", "--decision", "allow", "--since", "1h", log).output())
        .containsPattern("/held,.*,interrupted")
        .containsPattern("/allowed,200,.*,complete")
        .doesNotContain("/denied");

    Files.writeString(log, Files.readString(log).replace("/denied", "/benign"));
    Running broken = lab.jar("audit", "verify", "--key", key, log).run();
    assertThat(broken.exitStatus()).isEqualTo(1);
    assertThat(broken.stdout()).contains("audit.jsonl:2: seq 2: changed");
  }

  /** An eighth of a million records, each with a host of its own, in an eighth of 256 MiB. */
  @Test
  void memoryDoesNotGrowWithTheLog() throws Exception {
    Path log = lab.folder().resolve("big.jsonl");
    MessageDigest sha256 = MessageDigest.getInstance("SHA-256");
    String line = "";
    try (Writer out = Files.newBufferedWriter(log)) {
      for (int n = 1; n <= 125_000; n++) {
        line =
            "{\"v\":1,\"chain\":\""
                + "a".repeat(32)
                + "\",\"seq\":"
                + n
                + ",\"time\":\"2026-01-01T00:00:00.000Z\",\"event\":\"request\",\"client\":{\"name\":\"c"
                + n
                + "\"},\"decision\":\"deny\",\"host\":\""
                + (n % 5 == 0 ? "busy" : n + "x".repeat(60))
                + ".test\",\"prev\":\""
                + HexFormat.of().formatHex(sha256.digest(line.getBytes(UTF_8)))
                + "\"}";
        out.write(line + "\n");
      }
    }

    JsonNode summary = inSmallHeap("summary", log);
    assertThat(summary.at("/total/deny").asInt()).isEqualTo(125_000);
    assertThat(summary.at("/hosts/top/0/requests").asInt()).isEqualTo(25_000);
    assertThat(summary.at("/hosts/undercount").asInt()).isPositive();
    assertThat(inSmallHeap("verify", log).at("/chains/0/last_seq").asInt()).isEqualTo(125_000);
  }

  private static JsonNode inSmallHeap(String command, Path log) {
    // Unlike JAVA_TOOL_OPTIONS, this outranks the command line.
    return Audit.parse(
        lab.jar("audit", command, "--json", log).env("_JAVA_OPTIONS", "-Xmx32m").output());
  }
}

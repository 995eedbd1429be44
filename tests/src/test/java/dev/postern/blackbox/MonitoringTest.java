package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Audit;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Vault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The metrics, and the alerts and the dashboard that read them. */
class MonitoringTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Path FILES = Lab.checkout().resolve("deploy/helm/postern/files");

  @Test
  void eachAlertFiresForItsFaultAndNotForAHealthyProxy() {
    assertThat(lab.command("promtool", "check", "rules", FILES.resolve("alerts.yaml")).output())
        .contains("8 rules found");
    assertThat(
            lab.command("promtool", "test", "rules", "alert-cases.yaml")
                .in(Lab.checkout().resolve("tests/src/test/resources"))
                .output())
        .contains("SUCCESS");
  }

  @Test
  void dashboardsQueriesParse() throws IOException {
    List<String> queries =
        Audit.parse(Files.readString(FILES.resolve("dashboard.json"))).findValuesAsText("expr");
    String rules =
        queries.stream()
            .map(
                query ->
                    "{record: panel"
                        + queries.indexOf(query)
                        + ", expr: '"
                        + query.replace("$__rate_interval", "1m")
                        + "'}")
            .collect(joining(", ", "groups: [{name: all, rules: [", "]}]"));

    assertThat(lab.command("promtool", "check", "rules", lab.file("rules.yaml", rules)).output())
        .contains("10 rules found");
  }

  @Test
  void proxyTimesOriginsAndVaultAndHasEveryMetricThatIsRead() throws IOException {
    Origin api = lab.origin("api.test", HTTP_1);
    Vault vault = lab.vault();
    vault.store("kept", "vault-secret-0123456789");
    Postern postern =
        lab.postern(
                """
                credentials:
                  kept: {vault: {path: secret/agents/kept, field: token}}
                  absent: {vault: {path: secret/agents/absent, field: token}}
                allow:
                  - {%s, paths: [/kept], credential: kept}
                  - {host: absent.test, private: [127.0.0.1/32], credential: absent}
                """,
                api.rule())
            .vault(vault)
            .start();

    postern.sandbox().get(api, "/kept");
    postern.sandbox().get(api, "/denied");
    assertThat(metrics(postern))
        .contains("postern_response_delay_seconds_count 1\n")
        .containsPattern(calls("ok"))
        .doesNotContainPattern(calls("refused"))
        .doesNotContainPattern(calls("failed"));
    postern.sandbox().get(lab.site("absent.test", 443), "/");
    assertThat(metrics(postern))
        .containsPattern(calls("refused"))
        .doesNotContainPattern(calls("failed"));
    vault.whileSealed(
        () ->
            eventually()
                .untilAsserted(
                    () -> {
                      postern.sandbox().get(lab.site("absent.test", 443), "/");
                      assertThat(metrics(postern)).containsPattern(calls("failed"));
                    }));

    String readers =
        Files.readString(FILES.resolve("alerts.yaml"))
            + Files.readString(FILES.resolve("dashboard.json"));
    // Only a node's proxy has those of Kubernetes. AuditExportTest reads the export's.
    assertThat(metrics(postern))
        .contains(
            Pattern.compile("postern_(?!kubernetes_|audit_export_)\\w+")
                .matcher(readers)
                .results()
                .map(MatchResult::group)
                .toList());
  }

  private static String metrics(Postern postern) {
    return postern.admin("GET", "/metrics").body();
  }

  private static String calls(String result) {
    return "postern_vault_call_seconds_count\\{result=\"" + result + "\"} [1-9]";
  }
}
